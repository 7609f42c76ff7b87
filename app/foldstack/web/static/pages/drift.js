// How the rows that a version served differ from those that it trained on.

import { sharesChart } from "../charts/shares.js";
import { fill, h } from "../dom.js";
import { counted, day, NONE, number, percent } from "../format.js";
import { field, select } from "../parts/fields.js";
import { badge, card, clipped, figures, named, table } from "../parts/layout.js";

const FEWEST_ROWS = 20;
const MOST_NAMED = 3;
const FIRST = 8;

export function driftCard(report) {
  const { tone, headline, meaning } = summary(report);
  return card(
    "Drift",
    null,
    h(`p.big.${tone}`, headline),
    h("p.caption", meaning),
    figures([
      ["Rows served", number(report.rows)],
      ["Since", day(report.since)],
    ]),
  );
}

function summary({ rows, columns, predictions }) {
  if (rows < FEWEST_ROWS) {
    const meaning = `It takes ${FEWEST_ROWS} rows to tell. Each that this version predicts counts.`;
    return { tone: "idle", headline: rows ? "Too few rows" : "No rows yet", meaning };
  }
  const drifted = worstFirst(columns).filter((each) => each.drifted);
  if (!drifted.length && !predictions.drifted) {
    const meaning = "Nothing differs from training by much, and by more than chance would give.";
    return { tone: "steady", headline: "None found", meaning };
  }
  const names = drifted.map(({ column }) => named(column));
  return {
    tone: "drifted",
    headline: names.length ? counted(names.length, "column") : "Predictions",
    meaning: [
      names.length > 0 && ["Unlike in training: ", some(names), ". "],
      predictions.drifted && "The predictions have moved. ",
      "Check where the rows come from and, if the change is real, retrain under Versions.",
    ],
  };
}

export function columnsCard(unordered) {
  const columns = worstFirst(unordered);
  const chosen = { drift: columns[0] };
  const chart = h("div.stack");
  const onchange = () => fill(chart, sharesChart(chosen.drift));
  const choices = columns.map((each) => [each, each.column]);
  const cells = [
    { title: "Column", cell: ({ column }) => clipped(column) },
    { title: "Shift", kind: "numeric", cell: ({ shift }) => shift.toFixed(2) },
    { title: "Status", kind: "numeric", cell: status },
  ];
  onchange();
  return card(
    "Columns",
    "A column has drifted if its shift is at least 0.1, and too large for chance.",
    table(cells, columns, FIRST),
    h("div.why", field("Values of", select(chosen, "drift", choices, { onchange })), chart),
  );
}

export function predictionsCard(model, predictions) {
  const { training_mean: before, recent_mean: after } = predictions;
  const what = !model.classes
    ? ["The predicted ", named(model.target)]
    : before === null
      ? "Each class's mean chance"
      : ["The chance of ", named(model.positive)];
  return card(
    "Predictions",
    [what, ", for held-out rows and for recent ones."],
    figures(
      [
        before !== null && ["Mean in training", mean(model, before)],
        before !== null && ["Recent mean", mean(model, after)],
        ["Status", status(predictions)],
      ].filter(Boolean),
    ),
    sharesChart(predictions),
  );
}

export function daysCard(model, days) {
  const drifted = (each) => {
    const names = each.drifted.map(clipped);
    if (each.predictions_drifted) names.unshift("Predictions");
    return names.length ? some(names) : NONE;
  };
  const columns = [
    { title: "Day", cell: (each) => day(each.day) },
    { title: "Rows", kind: "numeric", cell: (each) => number(each.rows) },
    { title: "Mean", kind: "numeric wide", cell: (each) => mean(model, each.mean_prediction) },
    { title: "Drifted", kind: "prose", cell: drifted },
  ];
  return card(
    "Day by day",
    "Each day's rows alone. Days are in UTC.",
    table(columns, days.toReversed(), FIRST),
  );
}

const mean = (model, value) => (model.classes ? percent(value, 1) : number(value));

function worstFirst(columns) {
  return columns.toSorted(
    (a, b) => b.drifted - a.drifted || b.tested - a.tested || b.shift - a.shift,
  );
}

function status({ drifted, tested }) {
  if (drifted) return badge("queued", "Drifted");
  return badge("plain", tested ? "No drift" : "Not tested");
}

function some(names) {
  const more = names.length - MOST_NAMED;
  const listed = names.slice(0, MOST_NAMED).map((name, i) => [i > 0 && ", ", name]);
  return [listed, more > 0 && ` and ${more} more`];
}
