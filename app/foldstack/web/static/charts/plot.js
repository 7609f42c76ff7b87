// Two axes with a grid, and marks within them.

import { h, svg } from "../dom.js";
import { linear, ticks } from "./scale.js";

const [WIDTH, HEIGHT] = [420, 300];
const [LEFT, RIGHT, TOP, BOTTOM] = [56, 406, 10, 256];
const LONGEST_TITLE = 36;

/**
 * Each axis is `{title, domain}`, and the horizontal one may bring its own `ticks`. `draw(pen)`
 * returns the marks, which are clipped to the axes.
 */
export function plot(description, horizontal, vertical, draw) {
  const x = linear(horizontal.domain, [LEFT, RIGHT]);
  const y = linear(vertical.domain, [BOTTOM, TOP]);
  const [width, height] = [RIGHT - LEFT, BOTTOM - TOP];
  const viewBox = [LEFT, TOP, width, height].join(" ");
  return svg(
    "svg.plot",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": description },
    (horizontal.ticks ?? ticks(horizontal.domain)).map(({ value, label }) => [
      svg("line.grid", { x1: x(value), x2: x(value), y1: TOP, y2: BOTTOM }),
      svg("text", { x: x(value), y: BOTTOM + 16, "text-anchor": "middle" }, label),
    ]),
    ticks(vertical.domain).map(({ value, label }) => [
      svg("line.grid", { x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value) }),
      svg("text", { x: LEFT - 7, y: y(value) + 4, "text-anchor": "end" }, label),
    ]),
    title(horizontal.title, `translate(${LEFT + width / 2} ${HEIGHT - 6})`),
    title(vertical.title, `translate(12 ${TOP + height / 2}) rotate(-90)`),
    svg("svg", { x: LEFT, y: TOP, width, height, viewBox }, draw(pen(x, y))),
  );
}

/** `entries` are `[class, label]`. */
export function legend(entries) {
  return h(
    "ul.legend",
    entries.map(([kind, label]) => h("li", h("i", { class: kind }), label)),
  );
}

function pen(x, y) {
  const at = (point) => `${x(point[0]).toFixed(1)} ${y(point[1]).toFixed(1)}`;
  const lines = (kind, each) =>
    svg(`path.${kind}`, { d: each.map((points) => `M${points.map(at).join("L")}`).join("") });
  return {
    lines,
    line: (kind, points) => lines(kind, [points]),
    dot: (kind, point, r, tip) =>
      svg(`circle.${kind}`, { cx: x(point[0]), cy: y(point[1]), r }, tip && svg("title", tip)),
    box: (kind, [left, bottom], [right, top], attributes) =>
      svg(`rect.${kind}`, {
        x: x(left),
        y: y(top),
        width: x(right) - x(left),
        height: y(bottom) - y(top),
        ...attributes,
      }),
  };
}

function title(text, transform) {
  const letters = [...text];
  const shown =
    letters.length > LONGEST_TITLE ? `${letters.slice(0, LONGEST_TITLE).join("")}…` : text;
  return svg("text.title", { transform, "text-anchor": "middle" }, shown, svg("title", text));
}
