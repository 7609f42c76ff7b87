// A model's report: the verdict and warnings, then the pictures.

import { path, request } from "../api.js";
import { bars, biasVariance } from "../charts/bars.js";
import { confusion } from "../charts/confusion.js";
import { calibration, predictedActual, roc } from "../charts/curves.js";
import { membersChart } from "../charts/members.js";
import { sketch } from "../charts/sketch.js";
import { h } from "../dom.js";
import { bytes, counted, duration, number, percent, score, sentence } from "../format.js";
import { toDataset } from "../links.js";
import { card, clipped, figures, named, table } from "../parts/layout.js";
import { attempt, warnings } from "../parts/messages.js";
import { save } from "../parts/taking.js";
import { METRICS } from "../words.js";
import { verdict } from "./verdict.js";

export function reportTab(model) {
  const { curves } = model;
  return [
    verdict(model),
    warnings(model.warnings),
    h("div.cards",
      card("Members and the ensemble", `${sentence(model.combiner)}.`, membersChart(model.members, model), spread(model)),
      model.sketch && card("The fit", sketchCaption(model), sketch(model)),
      model.importance.length > 0 && importance(model),
      model.bias_variance &&
        card("Bias and variance", "Squared error by cause. Averaging members lowers variance, not bias.", biasVariance(model.bias_variance)),
      curves.roc &&
        card("ROC curve", ["How well it finds ", named(model.positive), ". The diagonal is guessing."], roc(curves.roc)),
      curves.calibration &&
        card("Calibration", "On the diagonal, a chance of 70% comes true 70% of the time.", calibration(curves.calibration)),
      curves.predicted_actual &&
        card("Predicted against actual", "Held-out rows. On the diagonal, a prediction is exact.", predictedActual(curves.predicted_actual)),
      model.confusion && mistakes(model),
      details(model),
    ),
  ];
}

function spread({ spread: errors, members }) {
  return errors && members.length > 1 &&
    h("div.spread",
      h("p.caption", "Members err in different ways, so some of their squared error cancels."),
      h("div.sum", figures([
        ["Average member", number(errors.mean_member_error, 3)],
        ["Spread", number(errors.spread, 3)],
        ["Ensemble", number(errors.ensemble_error, 3)],
      ])),
    );
}

function sketchCaption({ sketch: { axes }, classes }) {
  if (axes.length === 1) return "Each member's curve, under the ensemble's.";
  return classes
    ? "Where each member, and the ensemble, turns from one class to the other."
    : "Where each member's prediction, and the ensemble's, crosses the middle of the range.";
}

function importance(model) {
  const entries = model.importance.map(({ column, importance: value }) => ({ name: column, value }));
  return card("What it relies on", "How much worse the score gets with each column shuffled.",
    bars(entries, { format: (value) => number(value, 2) }),
  );
}

function mistakes(model) {
  const columns = [
    { title: "Class", kind: "name", cell: (each) => clipped(each.label) },
    { title: "Rows", kind: "numeric", cell: (each) => number(each.rows) },
    { title: "Precision", kind: "numeric", cell: (each) => percent(each.precision) },
    { title: "Recall", kind: "numeric", cell: (each) => percent(each.recall) },
  ];
  return card("Confusion matrix", "Held-out rows, by what they were and what was predicted.",
    confusion(model.classes, model.confusion),
    table(columns, model.per_class, 6),
  );
}

function details(model) {
  const { residuals, latency } = model;
  const failure = h("div");
  const download = (route, ending, label) => {
    const onclick = attempt(failure, async () => {
      const reply = await request(path`models/${model.id}/${route}`);
      save(await reply.blob(), `${model.name}-${model.version}${ending}`);
    });
    return h("button", { onclick }, label);
  };
  const facts = [
    ["Validation", sentence(model.validation)],
    model.threshold !== null && ["Threshold", [named(model.positive), ` above ${percent(model.threshold, 1)}`]],
    residuals && ["90% of errors", `${number(residuals.quantiles["0.05"], 3)} to ${number(residuals.quantiles["0.95"], 3)}`],
    model.selection_bound !== null && ["Selection bound", `Choosing may flatter the error rate by ${number(model.selection_bound, 2)}`],
    latency && ["One row", `${number(latency.one_row_ms, 2)} ms, of ${number(latency.budget_ms)} ms allowed`],
    ["Training", [duration(model.seconds), model.cut_short && ", ended by the clock", " on ", h("a", { href: toDataset(model.dataset_id) }, "this dataset")]],
    ["Reads", counted(model.features.length, "column")],
  ];
  const dropped = [
    { title: "Left out", kind: "name", cell: (each) => clipped(each.column) },
    { title: "Why", kind: "prose", cell: (each) => each.reason },
  ];
  return card("Details", null,
    figures(Object.entries(model.metrics).map(([name, value]) => [METRICS[name].label, score(value)])),
    h("dl.terms", facts.filter(Boolean).map(([term, value]) => [h("dt", term), h("dd", value)])),
    model.dropped.length > 0 && table(dropped, model.dropped, 4),
    h("div.actions",
      download("download", ".joblib", `Model file, ${bytes(model.size_bytes)}`),
      download("held-out", "-held-out.csv", "Held-out predictions"),
    ),
    failure,
  );
}
