// The members' fits in grey under the ensemble's, for a model of one or two numeric columns.

import { svg } from "../dom.js";
import { number } from "../format.js";
import { named } from "../parts/layout.js";
import { contour } from "./contour.js";
import { legend, plot } from "./plot.js";
import { extent, linear } from "./scale.js";

const DESCRIPTION = "The members' fits and the ensemble's";
const LINES = [
  ["trace", "Members"],
  ["fit", "Ensemble"],
];

export function sketch(model) {
  return (model.sketch.axes.length === 1 ? curves : surface)(model, model.sketch);
}

function curves(model, { columns, axes: [xs], ensemble, members, points }) {
  const along = (values) => values.map((value, i) => [xs[i], value]);
  const title = model.classes ? `Chance of ${model.positive}` : model.target;
  return [
    plot(
      DESCRIPTION,
      { title: columns[0], domain: extent(xs, 0.02) },
      { title, domain: extent([...ensemble, ...points.map((point) => point[1])], 0.08) },
      (pen) => [
        members.map((values) => pen.line("trace", along(values))),
        points.map((point) => pen.dot("high", point, 2.2)),
        pen.line("fit", along(ensemble)),
      ],
    ),
    legend([...LINES, ["high", "Training rows"]]),
  ];
}

function surface(model, { columns, axes, ensemble, members, points }) {
  const [xs, ys] = axes;
  const range = model.classes ? [0, 1] : extent(ensemble);
  const level = model.classes ? model.threshold : median(points.map((point) => point[2]));
  const side = (value) => (value > level ? "high" : "low");
  const actual = (value) => (model.classes ? (value ? "high" : "low") : side(value));
  const strength = (value) => linear([level, range[+(value > level)]], [0, 0.22])(value) || 0;
  const [dx, dy] = axes.map((axis) => (axis[1] - axis[0]) / 2);
  const shade = (pen) => (value, k) => {
    const [x, y] = [xs[Math.floor(k / ys.length)], ys[k % ys.length]];
    return pen.box(side(value), [x - dx, y - dy], [x + dx, y + dy], { opacity: strength(value) });
  };
  const [high, low] = model.classes
    ? [model.positive, model.classes.find((label) => label !== model.positive)]
    : [`${model.target} above ${number(level, 3)}`, "below"];
  return [
    plot(
      DESCRIPTION,
      { title: columns[0], domain: extent(xs, 0.02) },
      { title: columns[1], domain: extent(ys, 0.02) },
      (pen) => [
        svg("g.shading", ensemble.map(shade(pen))),
        members.map((values) => pen.lines("trace", contour(axes, values, level))),
        points.map((point) => pen.dot(actual(point[2]), point, 2.6)),
        pen.lines("fit", contour(axes, ensemble, level)),
      ],
    ),
    legend([...LINES, ["high", named(high)], ["low", named(low)]]),
  ];
}

function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}
