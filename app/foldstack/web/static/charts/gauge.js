// A score and its interval, on the way from the baseline to a perfect score.

import { h, svg } from "../dom.js";
import { score } from "../format.js";
import { span, track, upright } from "./bars.js";
import { across, extent } from "./scale.js";

/** Returns a scale for all these evaluations, which share a metric. Better is to the right. */
export function scaleFor(evaluations, ...others) {
  const domain = extent([
    ...others,
    ...evaluations.flatMap((each) => [each.score, ...(each.score_interval ?? [])]),
  ]);
  return across(evaluations[0].higher_is_better ? domain : domain.reverse());
}

export function scoreMarks(evaluation, x) {
  return [
    evaluation.score_interval && span("interval", x, ...evaluation.score_interval),
    svg("circle.ensemble", { cx: x(evaluation.score), cy: "50%", r: 7 }),
  ];
}

export function gauge(model) {
  const perfect = model.higher_is_better ? 1 : 0;
  const x = scaleFor([model], model.baseline, perfect);
  const rail = (kind, x1, x2) => svg(`line.${kind}`, { x1, x2, y1: "50%", y2: "50%" });
  const isWorse = Math.abs(perfect - model.score) > Math.abs(perfect - model.baseline);
  return h(
    "div.gauge",
    { class: isWorse && "worse" },
    track(
      rail("rail", 0, "100%"),
      rail("gain", x(model.baseline), x(model.score)),
      upright("baseline", x(model.baseline)),
      scoreMarks(model, x),
    ),
    h(
      "p.ends",
      h("span.baseline", { "--at": x(model.baseline) }, h("b", score(model.baseline)), " baseline"),
      h("span", h("b", perfect), " perfect"),
    ),
  );
}
