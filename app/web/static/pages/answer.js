// One row's prediction, how sure it is, and why.

import { bars } from "../charts/bars.js";
import { h } from "../dom.js";
import { number, percent } from "../format.js";
import { named } from "../parts/layout.js";
import { warnings } from "../parts/messages.js";

const MOST_LABELS = 6;

export function answerView(model, { rows: [row], coverage }, answer) {
  const [prediction] = answer.predictions;
  return [
    h("h2", "Predicted ", named(model.target)),
    h("p.big", model.classes ? named(prediction) : number(prediction, 5)),
    coverage && h("p", `At ${percent(coverage)} coverage, `, model.classes ? labels(answer.sets[0]) : range(answer.intervals[0])),
    model.classes && chances(answer.classes, answer.probabilities[0], prediction),
    warnings(answer.warnings),
    explanation(model, row, prediction, answer.explanations[0]),
  ];
}

function range(ends) {
  const [low, high] = ends.map((end) => h("b", number(end)));
  return ["it lies between ", low, " and ", high, "."];
}

function labels(set) {
  if (!set.length) return "no class fits this row well.";
  if (set.length > MOST_LABELS) return `it could be any of ${set.length} classes.`;
  return [set.length > 1 ? "it could be " : "it is ", set.map((label, i) => [i > 0 && " or ", named(label)]), "."];
}

function chances(classes, probabilities, prediction) {
  const entries = classes.map((name, i) => ({ name, value: probabilities[i] })).sort((a, b) => b.value - a.value);
  const kind = (entry) => (entry.name === prediction ? "bar" : "member");
  return bars(entries, { domain: [0, 1], format: (share) => percent(share, 1), kind, first: 4 });
}

function explanation(model, row, prediction, { base, contributions }) {
  const entries = Object.entries(contributions)
    .map(([name, value]) => ({ name, value, note: row[name] ?? "missing" }))
    .sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
  const amount = (value) => (model.classes ? (100 * value).toFixed(1) : number(value, 3));
  const format = (value) => `${value < 0 ? "−" : "+"}${amount(Math.abs(value))}`;
  const caption = model.classes
    ? ["Points added to the chance of ", named(model.positive ?? prediction), `, from a typical ${percent(base, 1)}.`]
    : `Added to a typical prediction of ${number(base)}.`;
  return h("div.why",
    h("h3", "Why"),
    h("p.caption", caption),
    bars(entries, { format, kind: ({ value }) => (value < 0 ? "low" : "bar"), first: 6 }),
  );
}
