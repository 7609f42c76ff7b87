// One row's prediction, how sure it is, and why.

import { bars } from "../charts/bars.js";
import { h } from "../dom.js";
import { number, percent } from "../format.js";
import { named } from "../parts/layout.js";
import { warnings } from "../parts/messages.js";

const MOST_LABELS = 6;

export function answerView(model, { rows: [row], coverage }, answer) {
  const [prediction] = answer.predictions;
  const digits = digitsFor(prediction, answer.intervals?.[0]);
  return [
    h("h2", "Prediction of ", named(model.target)),
    h("p.big", model.classes ? named(prediction) : number(prediction, digits)),
    answer.intervals && doubt(range(answer.intervals[0], digits), "range", coverage),
    answer.sets && doubt(labels(answer.sets[0]), "shortlist", coverage),
    model.classes && chances(answer.classes, answer.probabilities[0], prediction),
    model.classes && rule(model, answer),
    warnings(answer.warnings),
    explanation(model, row, prediction, answer.explanations[0]),
  ];
}

/** Gives the answer in one line. */
export function answerGist(
  model,
  { predictions: [prediction], classes, probabilities, intervals },
) {
  const digits = digitsFor(prediction, intervals?.[0]);
  const sureness = model.classes
    ? `${percent(probabilities[0][classes.indexOf(prediction)])} likely`
    : intervals?.[0].map((end) => number(end, digits)).join(" to ");
  const value = model.classes ? named(prediction) : number(prediction, digits);
  return [named(model.target), ": ", h("b", value), " ", h("small", sureness)];
}

/** Says why the answer need not be the likeliest class. */
function rule({ threshold, positive }, { predictions, classes, probabilities: [shares] }) {
  if (threshold !== null && threshold !== 0.5) {
    const from = h("b", percent(threshold, 1));
    return h("p.caption", "It answers ", named(positive), " above a threshold of ", from, ".");
  }
  return (
    shares[classes.indexOf(predictions[0])] < Math.max(...shares) &&
    h("p.caption", "This model does not simply answer with the likeliest class.")
  );
}

/** Uses enough digits to tell a value from the ends of its interval. */
function digitsFor(value, [low, high] = []) {
  const needed = Math.ceil(Math.log10(Math.abs(value) / (high - low))) + 2;
  return Number.isFinite(needed) ? Math.min(Math.max(needed, 4), 12) : 4;
}

function doubt(statement, kind, coverage) {
  return h(
    "div",
    h("p", statement),
    h("small", `Such a ${kind} holds the truth ${percent(coverage)} of the time.`),
  );
}

function range(ends, digits) {
  const [low, high] = ends.map((end) => h("b", number(end, digits)));
  return ["Likely between ", low, " and ", high];
}

function labels(set) {
  if (!set.length) return "No class fits this row well";
  if (set.length > MOST_LABELS) return `Could be any of ${set.length} classes`;
  return [
    set.length > 1 ? "Could be " : "Likely only ",
    set.map((label, i) => [i > 0 && " or ", named(label)]),
  ];
}

function chances(classes, probabilities, prediction) {
  const entries = classes
    .map((name, i) => ({ name, value: probabilities[i] }))
    .sort((a, b) => b.value - a.value);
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
    ? [
        "Points added to the chance of ",
        named(model.positive ?? prediction),
        `, from a typical ${percent(base, 1)}.`,
      ]
    : `Added to a typical prediction of ${number(base)}.`;
  return h(
    "div.why",
    h("h3", "Why"),
    h("p.caption", caption),
    bars(entries, { format, kind: ({ value }) => (value < 0 ? "low" : "bar"), first: 6 }),
  );
}
