// The members' scores, against the ensemble's once there is one.

import { h, svg } from "../dom.js";
import { counted, percent, score } from "../format.js";
import { clipped, folded, table } from "../parts/layout.js";
import { METRICS } from "../words.js";
import { span, track, upright } from "./bars.js";
import { across, extent, linear } from "./scale.js";

const MOST_AS_ROWS = 30;
const FIRST_ROWS = 12;
const BINS = 40;

/** Better is to the right. While a job runs, `ensembleScore` is undefined. */
export function membersChart(members, metric, ensembleScore) {
  const scale = { ...METRICS[metric], score: ensembleScore };
  const domain = extent([scale.score, ...members.map((member) => member.score)], 0.04);
  if (scale.isError) domain.reverse();
  const place = linear(domain, [0, 1]);
  const rank = (member) => (member.score === null ? -1 : place(member.score));
  const ranked = members.toSorted(
    (a, b) => Math.abs(b.weight) - Math.abs(a.weight) || rank(b) - rank(a),
  );
  const each = () => rows(ranked, scale, domain);
  // Of members that count equally, the first rows would show only the luckiest.
  const areEqual = members.every(({ weight }) => weight && weight === members[0].weight);
  if (members.length <= (areEqual ? FIRST_ROWS : MOST_AS_ROWS)) return each();
  return [
    histogram(members, scale, domain),
    folded(`All ${counted(members.length, "member")}`, each),
  ];
}

function rows(members, scale, domain) {
  const x = across(domain);
  const ensemble = scale.score !== undefined && {
    name: "Ensemble",
    score: scale.score,
    weight: null,
  };
  const heaviest = Math.max(...members.map((member) => Math.abs(member.weight)));
  const dot = (member) =>
    track(
      svg("line.grid", { x1: 0, x2: "100%", y1: "50%", y2: "50%" }),
      Number.isFinite(scale.score) && upright("reference", x(scale.score)),
      member.score !== null &&
        svg(
          `circle.${member === ensemble ? "ensemble" : member.weight === 0 ? "unused" : "member"}`,
          { cx: x(member.score), cy: "50%", r: member === ensemble ? 7 : 5 },
        ),
    );
  const weight = (member) =>
    member.weight !== null &&
    h(
      "span.weight",
      track(span("bar", across([0, heaviest]), 0, Math.abs(member.weight))),
      percent(member.weight),
    );
  const columns = [
    { title: "Member", cell: (m) => (m === ensemble ? h("b", m.name) : memberName(m.name)) },
    { title: "Better →", kind: "stretches", cell: dot },
    {
      title: scale.label,
      kind: "numeric",
      cell: (m) => h(m === ensemble ? "b" : "span", score(m.score)),
    },
    heaviest > 0 && { title: "Weight", kind: "numeric", cell: weight },
  ];
  return h(
    "div.members",
    table(columns.filter(Boolean), [ensemble, ...members].filter(Boolean), FIRST_ROWS),
  );
}

/** A name wraps after its underscores, and within a word only if that word cannot fit. */
function memberName(name) {
  const element = clipped(name);
  element.replaceChildren(...name.split(/(?<=_)/).flatMap((part) => [part, h("wbr")]));
  return element;
}

function histogram(members, scale, domain) {
  const bin = linear(domain, [0, BINS]);
  const counts = Array(BINS).fill(0);
  for (const member of members) if (member.score !== null) counts[Math.floor(bin(member.score))]++;
  const height = linear([0, Math.max(...counts, 1)], [0, 80]);
  const column = (count, i) =>
    count > 0 &&
    svg(
      "rect.member",
      {
        x: `${(100 * i) / BINS}%`,
        width: `${85 / BINS}%`,
        y: `${100 - height(count)}%`,
        height: `${height(count)}%`,
      },
      svg("title", counted(count, "member")),
    );
  const at = across(domain)(scale.score);
  const isRight = parseFloat(at) > 50;
  const label = { x: at, y: 13, dx: isRight ? -8 : 8, "text-anchor": isRight ? "end" : "start" };
  return h(
    "div.histogram",
    svg(
      "svg",
      { role: "img", "aria-label": "How many members reach each score" },
      counts.map(column),
      Number.isFinite(scale.score) && [
        upright("fit", at),
        svg("text", label, `Ensemble ${score(scale.score)}`),
      ],
    ),
    h(
      "p.ends",
      h("span", score(domain[0])),
      h("span", `${scale.label}, better →`),
      h("span", score(domain[1])),
    ),
  );
}
