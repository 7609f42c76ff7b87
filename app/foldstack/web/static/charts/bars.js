// Charts of one row an item. Names are HTML, to be cut and read as text; marks are SVG.

import { h, svg } from "../dom.js";
import { number, withoutNoise } from "../format.js";
import { clipped, gradually } from "../parts/layout.js";
import { legend } from "./plot.js";
import { across, extent } from "./scale.js";

const FIRST = 10;

export function track(...marks) {
  return svg("svg.track", { "aria-hidden": "true" }, marks);
}

/** Draws a bar from one value to another, on a track. `x` comes from `across`. */
export function span(kind, x, from, to) {
  const [left, right] = [from, to].map((value) => parseFloat(x(value))).sort((a, b) => a - b);
  return svg(`rect.${kind}`, {
    x: `${left}%`,
    width: `${right - left}%`,
    y: "20%",
    height: "60%",
    rx: 3,
  });
}

export function upright(kind, position) {
  return svg(`line.${kind}`, { x1: position, x2: position, y1: 0, y2: "100%" });
}

/** `entries` are `{name, value, note}`. Bars start from zero, to either side. */
export function bars(entries, { format = number, kind = () => "bar", domain, first = FIRST } = {}) {
  const x = across(domain ?? extent([0, ...entries.map((entry) => entry.value)]));
  const largest = entries.reduce((most, { value }) => Math.max(most, Math.abs(value)), 0);
  const row = (entry) =>
    h(
      "li",
      h(
        "span.name",
        clipped(entry.name),
        entry.note !== undefined && h("small", clipped(entry.note)),
      ),
      track(upright("grid", x(0)), span(kind(entry), x, 0, entry.value)),
      h("span.numeric", format(withoutNoise(entry.value, largest))),
    );
  const list = h("ul.bars");
  return [list, gradually(list, entries, row, first)];
}

export function biasVariance(entries) {
  const parts = [
    ["bias2", "Bias²"],
    ["variance", "Variance"],
  ];
  if (entries[0].noise !== null) parts.push(["noise", "Noise"]);
  const x = across(extent([0, ...entries.map((entry) => entry.error)]));
  const row = (entry) => {
    let sum = 0;
    const title = parts.map(([part, label]) => `${label} ${number(entry[part], 3)}`).join(", ");
    return h(
      "li",
      { title },
      h("span.name", clipped(entry.name), h("small", title)),
      track(parts.map(([part]) => span(part, x, sum, (sum += entry[part])))),
      h("span.numeric", number(entry.error, 3)),
    );
  };
  const list = h("ul.bars");
  return [list, gradually(list, entries, row, FIRST), legend(parts)];
}
