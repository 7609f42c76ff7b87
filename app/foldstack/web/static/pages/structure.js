// What a report adds for a table with dates, series or repeat customers.

import { bars } from "../charts/bars.js";
import { backtestChart } from "../charts/lines.js";
import { counted, score, steps } from "../format.js";
import { card, named } from "../parts/layout.js";
import { metricInWords, scoresTable } from "../parts/scores.js";

const CASES = { known: "Known", new: "New" };

export function casesCard(model) {
  if (!(model.cases?.length > 1)) return null;
  const keys = [...model.structure.series, ...model.structure.group];
  const what = () => (keys.length ? keys.map((key, i) => [i > 0 && " and ", named(key)]) : "row");
  const entries = model.cases.map((each) => ({
    ...each,
    name: [CASES[each.case], " ", what()],
    note: counted(each.rows_scored, "row"),
  }));
  const caption =
    "A known one was in training, and a new one was not. The score above is the first.";
  return card("Known and new", caption, scoresTable("Predicting for", entries, model));
}

export function backtestCard({ backtests, structure, classes, positive, target }) {
  if (!backtests?.length) return null;
  const caption =
    `${counted(backtests.length, "backtest")}, each predicted from earlier rows alone. ` +
    "A point is the mean of the rows at that time.";
  const title = classes ? `Share of ${positive}` : target;
  return card("Backtest over time", caption, backtestChart(backtests, structure.time, title));
}

export function distanceCard(model) {
  const scored = model.by_distance?.filter((each) => each.score !== null) ?? [];
  if (scored.length < 2) return null;
  const entries = scored.map(({ first, last, score: value }) => ({
    name: (first < last ? `${first} to ` : "") + steps(last, model.structure.step),
    value,
  }));
  return card(
    `${model.higher_is_better ? "Score" : "Error"} by distance`,
    `${metricInWords(model)}, by how far ahead the prediction was made.`,
    bars(entries, { format: score }),
  );
}
