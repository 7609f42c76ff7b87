// Predictions against the truth. In each, the diagonal is the line to compare with.

import { number, percent } from "../format.js";
import { plot } from "./plot.js";
import { extent } from "./scale.js";

const SHARE = [-0.02, 1.02];
const diagonal = (pen, [low, high]) =>
  pen.line("diagonal", [
    [low, low],
    [high, high],
  ]);

export function roc(points) {
  return plot(
    "ROC curve",
    { title: "Share of negatives wrongly flagged", domain: SHARE },
    { title: "Share of positives caught", domain: SHARE },
    (pen) => [
      pen.line("area", [...points, [1, 0]]),
      diagonal(pen, [0, 1]),
      pen.line("fit", points),
    ],
  );
}

export function calibration(points) {
  return plot(
    "Calibration curve",
    { title: "Chance given", domain: SHARE },
    { title: "How often it happened", domain: SHARE },
    (pen) => [
      diagonal(pen, [0, 1]),
      pen.line("fit", points),
      points.map((p) =>
        pen.dot("ensemble", p, 4.5, `Given ${percent(p[0])}, happened ${percent(p[1])}`),
      ),
    ],
  );
}

export function predictedActual(points) {
  const domain = extent(points.flat(), 0.04);
  return plot(
    "Predicted against actual values",
    { title: "Predicted", domain },
    { title: "Actual", domain },
    (pen) => [
      diagonal(pen, domain),
      points.map((p) => pen.dot("row", p, 3, `Predicted ${number(p[0])}, actual ${number(p[1])}`)),
    ],
  );
}
