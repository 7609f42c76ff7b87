// A model's report: the verdict and warnings, then the pictures.

import { bars, biasVariance } from "../charts/bars.js";
import { confusion } from "../charts/confusion.js";
import { calibration, predictedActual, roc } from "../charts/curves.js";
import { membersChart } from "../charts/members.js";
import { sketch } from "../charts/sketch.js";
import { h } from "../dom.js";
import { number, percent, sentence } from "../format.js";
import { toDataset } from "../links.js";
import { fixButtons, TRAINING_FIXES } from "../parts/fixes.js";
import { card, clipped, figures, named, table } from "../parts/layout.js";
import { warnings } from "../parts/messages.js";
import { details } from "./details.js";
import { effectCard } from "./effect.js";
import { planAgain } from "./plans.js";
import { rolesCard } from "./roles.js";
import { segmentsCard } from "./segments.js";
import { backtestCard, casesCard, distanceCard } from "./structure.js";
import { verdict } from "./verdict.js";

export function reportTab(model, signal) {
  const left = [
    casesCard(model),
    members(model),
    importance(model),
    effectCard(model),
    causes(model),
  ];
  const right = [backtestCard(model), distanceCard(model), fit(model), curves(model)];
  (model.sketch ? left : right).push(mistakes(model)); // This keeps the two equally long.
  right.push(segmentsCard(model, signal));
  left.push(h("div.details.stack", rolesCard(model), details(model)));
  return [
    verdict(model),
    warnings(model.warnings, (notice) => trainAgain(model, notice)),
    h("div.halves.report", h("div.stack", left), h("div.stack", right)),
  ];
}

/** A fix opens the dataset's form with the change made, to be checked before it trains. */
function trainAgain(model, notice) {
  function apply(fix) {
    planAgain(model, fix);
    location.hash = toDataset(model.dataset_id);
  }
  return model.dataset_id && fixButtons(notice, TRAINING_FIXES, apply);
}

function members(model) {
  const chart = membersChart(model.members, model.metric, model.score);
  return card("Members and the ensemble", `${sentence(model.combiner)}.`, chart, spread(model));
}

function spread({ spread: errors }) {
  return (
    errors?.spread > 1e-9 * errors?.mean_member_error &&
    h(
      "div.spread",
      h("p.caption", "Members err in different ways, so some of their squared error cancels."),
      h(
        "div.sum",
        figures([
          ["Average member", number(errors.mean_member_error, 3)],
          ["Spread", number(errors.spread, 3)],
          ["Ensemble", number(errors.ensemble_error, 3)],
        ]),
      ),
    )
  );
}

function fit(model) {
  if (!model.sketch) return null;
  const change = model.classes ? "turns from one class to the other" : "passes the target's median";
  const caption =
    model.sketch.axes.length === 1
      ? "Each member's curve, under the ensemble's."
      : `Where each member, and the ensemble, ${change}.`;
  return card("The fit", caption, sketch(model));
}

function importance(model) {
  if (!model.importance.length) return null;
  const entries = model.importance.map((each) => ({ name: each.column, value: each.importance }));
  const caption = "How much worse the score gets with each column shuffled.";
  return card("What it relies on", caption, bars(entries, { format: (value) => number(value, 2) }));
}

function causes({ bias_variance: entries }) {
  const caption = "Squared error by cause. Averaging members lowers variance, not bias.";
  return entries && card("Bias and variance", caption, biasVariance(entries));
}

function curves({ curves: points, positive }) {
  const finds = ["How well it finds ", named(positive), ". The diagonal is guessing."];
  const honest = "On the diagonal, a chance of 70% comes true 70% of the time.";
  const exact = "Held-out rows. On the diagonal, a prediction is exact.";
  return [
    points.roc && card("ROC curve", finds, roc(points.roc)),
    points.calibration && card("Calibration", honest, calibration(points.calibration)),
    points.predicted_actual &&
      card("Predicted against actual", exact, predictedActual(points.predicted_actual)),
  ];
}

function mistakes(model) {
  if (!model.confusion) return null;
  const columns = [
    { title: "Class", cell: (each) => clipped(each.label) },
    { title: "Rows", kind: "numeric", cell: (each) => number(each.rows) },
    { title: "Precision", kind: "numeric", cell: (each) => percent(each.precision) },
    { title: "Recall", kind: "numeric", cell: (each) => percent(each.recall) },
  ];
  return card(
    "Confusion matrix",
    "Held-out rows, by what they were and what was predicted.",
    confusion(model.classes, model.confusion),
    table(columns, model.per_class, 6),
  );
}
