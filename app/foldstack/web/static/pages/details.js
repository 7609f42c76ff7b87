// The rest of a model's report, and its files.

import { path, request } from "../api.js";
import { h } from "../dom.js";
import { bytes, duration, number, percent, score, sentence, withoutNoise } from "../format.js";
import { toDataset } from "../links.js";
import { card, figures, named } from "../parts/layout.js";
import { attempt } from "../parts/messages.js";
import { save } from "../parts/export.js";
import { METRICS } from "../words.js";

export function details(model) {
  const { residuals, latency, cost } = model;
  const failure = h("div");
  // Some metrics are in the target's units, and others lie near 1.
  const shown = (value) => score(withoutNoise(value, Math.min(model.baseline, 1)));
  const download = (route, ending, label) => {
    const onclick = attempt(failure, async () => {
      const response = await request(path`models/${model.id}/${route}`);
      save(await response.blob(), `${model.name}-${model.version}${ending}`);
    });
    return h("button", { onclick }, label);
  };
  const facts = [
    ["Validation", sentence(model.validation)],
    model.threshold !== null && [
      "Threshold",
      [named(model.positive), ` above ${percent(model.threshold, 1)}`],
    ],
    cost && [
      "Cost of a row",
      `${number(cost.per_row, 3)}, against ${number(cost.always_positive, 3)} if always positive ` +
        `and ${number(cost.always_negative, 3)} if always negative`,
    ],
    model.quantile && ["Quantile", percent(model.quantile, 1)],
    model.exposure && ["Proportional to", named(model.exposure)],
    residuals && [
      "90% of errors",
      `${number(residuals.quantiles["0.05"], 3)} to ${number(residuals.quantiles["0.95"], 3)}`,
    ],
    model.selection_bound !== null && [
      "Selection bound",
      `Choosing may flatter the error rate by ${number(model.selection_bound, 2)}`,
    ],
    latency && [
      "One row",
      `${number(latency.one_row_ms, 2)} ms, of ${number(latency.budget_ms)} ms allowed`,
    ],
    [
      "Training",
      [
        duration(model.seconds),
        model.cut_short && ", ended by the clock",
        model.dataset_id ? " on " : ", elsewhere",
        model.dataset_id && h("a", { href: toDataset(model.dataset_id) }, "this dataset"),
      ],
    ],
  ];
  return card(
    "Details",
    null,
    figures(
      Object.entries(model.metrics).map(([name, value]) => [METRICS[name].label, shown(value)]),
    ),
    h(
      "dl.terms",
      facts.filter(Boolean).map(([term, value]) => [h("dt", term), h("dd", value)]),
    ),
    h(
      "div.actions",
      download("download", ".joblib", `Model file, ${bytes(model.size_bytes)}`),
      model.dataset_id && download("held-out", "-held-out.csv", "Held-out predictions"),
    ),
    failure,
  );
}
