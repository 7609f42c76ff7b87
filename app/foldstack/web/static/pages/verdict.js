// How good a model is, before anything else.

import { gauge } from "../charts/gauge.js";
import { h } from "../dom.js";
import { counted, score, withoutNoise } from "../format.js";
import { direction } from "../parts/scores.js";
import { BASELINES, METRICS } from "../words.js";

export function verdict(model) {
  const { label, meaning } = METRICS[model.metric];
  const shown = (value) => score(withoutNoise(value, model.baseline));
  const interval = model.score_interval?.map(shown).join(" to ");
  return h(
    "section.card.verdict",
    h(
      "div",
      h("h2", label, h("small", ` ${direction(model)}`)),
      h("p.big", shown(model.score)),
      interval && h("p.caption", `95% interval ${interval}`),
    ),
    model.score === null
      ? h("p", "Too few rows were held out to score this model.")
      : h(
          "div.stack",
          model.baseline !== null && gauge(model),
          h(
            "p.caption",
            `${meaning} Measured on ${counted(model.rows_scored, "row")} held out from training. `,
            `The baseline is the score of ${BASELINES[model.baseline_kind]}.`,
          ),
        ),
  );
}
