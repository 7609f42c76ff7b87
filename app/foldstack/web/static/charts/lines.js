// Values along a number or a time.

import { number } from "../format.js";
import { legend, plot } from "./plot.js";
import { extent } from "./scale.js";
import { axisOf, position } from "./time.js";

const MOST_DOTS = 60;

const pointsOf = (xs, ys) => xs.map((x, i) => [position(x), ys[i]]);

/** Each backtest is a stretch of its own, since each comes from another training. */
export function backtestChart(backtests, time, title) {
  const times = backtests.flatMap((each) => each.times);
  const values = backtests.flatMap((each) => [...each.actual, ...each.predicted]);
  const stretch = (pen, line, dot, xs, ys) => {
    const points = pointsOf(xs, ys);
    const hasDots = times.length <= MOST_DOTS || points.length === 1;
    const tip = (i) => `${xs[i]}: ${number(ys[i])}`;
    return [pen.line(line, points), hasDots && points.map((p, i) => pen.dot(dot, p, 2.2, tip(i)))];
  };
  return [
    plot(
      "Actual and predicted values over time",
      axisOf(time, times),
      { title, domain: extent(values, 0.08) },
      (pen) => [
        backtests.map((each) => stretch(pen, "actual", "member", each.times, each.actual)),
        backtests.map((each) => stretch(pen, "fit", "bar", each.times, each.predicted)),
      ],
    ),
    legend([
      ["actual", "Actual"],
      ["fit", "Predicted"],
    ]),
  ];
}

export function effectCurve(column, values, title, means, format) {
  const points = pointsOf(values, means);
  return plot(
    `${title}, by ${column}`,
    axisOf(column, values),
    { title, domain: extent(means, 0.08) },
    (pen) => [
      pen.line("fit", points),
      points.map((p, i) => pen.dot("ensemble", p, 4, `${values[i]}: ${format(means[i])}`)),
    ],
  );
}
