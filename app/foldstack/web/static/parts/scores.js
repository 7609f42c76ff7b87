// Several scores side by side.

import { track } from "../charts/bars.js";
import { scaleFor, scoreMarks } from "../charts/gauge.js";
import { h } from "../dom.js";
import { score } from "../format.js";
import { METRICS } from "../words.js";
import { table } from "./layout.js";

export const direction = (scored) => `${scored.higher_is_better ? "higher" : "lower"} is better`;

/** Returns a phrase such as `RMSE, where lower is better`. */
export const metricInWords = (scored) =>
  `${METRICS[scored.metric].label}, where ${direction(scored)}`;

export const intervalInWords = (ends) => ends.map(score).join(" to ");

/** Returns a table column that draws these scores, which share a metric, on one scale. */
export function marksColumn(scored) {
  const drawn = scored.filter((each) => each.score !== null);
  const x = drawn.length > 0 && scaleFor(drawn);
  return {
    title: "Better →",
    kind: "stretches wide",
    cell: (each) => drawn.includes(each) && track(scoreMarks(each, x)),
  };
}

/** `entries` are `{name, note, score, score_interval}`, all in the given metric. */
export function scoresTable(title, entries, { metric, higher_is_better }) {
  const scored = entries.map((entry) => ({ ...entry, higher_is_better }));
  const below = (text) => text && h("small.below", text);
  const interval = ({ score_interval: ends }) => ends && intervalInWords(ends);
  const columns = [
    { title, kind: "prose", cell: (each) => [each.name, below(each.note)] },
    marksColumn(scored),
    {
      title: METRICS[metric].label,
      kind: "numeric",
      cell: (each) => [h("b", score(each.score)), below(interval(each))],
    },
  ];
  return h("div.scores", table(columns, scored));
}
