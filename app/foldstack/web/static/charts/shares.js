// The share of rows in each bin, in training and of late.

import { h, svg } from "../dom.js";
import { number, percent } from "../format.js";
import { clipped } from "../parts/layout.js";
import { track, upright } from "./bars.js";
import { legend } from "./plot.js";
import { across } from "./scale.js";

const EDGE = /(?<=^(?:below|up to|above|from) )-?[\d.]+(e[+-]\d+)?(?=$| words$)/;

export function sharesChart({ bins, training, recent }) {
  const x = across([0, Math.max(...training, ...recent) || 1]);
  const bar = (kind, y, share) => svg(`rect.${kind}`, { y, width: x(share), height: "36%", rx: 2 });
  const row = (name, i) =>
    training[i] + recent[i] > 0 &&
    h(
      "li",
      h("span.name", clipped(name)),
      track(upright("grid", 0), bar("member", "10%", training[i]), bar("bar", "54%", recent[i])),
      h("span.numeric", h("small", `${percent(training[i])} → `), percent(recent[i])),
    );
  return [
    h("ul.bars", rounded(bins).map(row)),
    legend([
      ["member", "Training"],
      ["bar", "Recent"],
    ]),
  ];
}

/** Gives the bins' edges the fewest digits that tell them apart. */
function rounded(bins) {
  const to = (digits) => bins.map((bin) => bin.replace(EDGE, (edge) => number(+edge, digits)));
  return [3, 4, 5, 6].map(to).find((names) => new Set(names).size === bins.length) ?? to(7);
}
