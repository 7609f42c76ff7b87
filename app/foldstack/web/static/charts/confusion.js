// Actual classes by predicted ones, each cell shaded by its share of its row.

import { h, svg } from "../dom.js";
import { counted, number } from "../format.js";
import { clipped } from "../parts/layout.js";

const MOST_WITH_NUMBERS = 8;

export function confusion(classes, counts) {
  const cells = counts.map((row, actual) => {
    const total = row.reduce((a, b) => a + b) || 1;
    return row.map((count, predicted) => ({
      count,
      actual,
      predicted,
      share: count / total,
      kind: actual === predicted ? "right" : "wrong",
    }));
  });
  return (classes.length <= MOST_WITH_NUMBERS ? withNumbers : asPicture)(classes, cells);
}

function withNumbers(classes, cells) {
  const cell = ({ count, share, kind }) => h(`td.${kind}`, { "--share": share }, number(count));
  return h(
    "table.confusion",
    h("tr", h("td"), h("th.axis", { colspan: classes.length, scope: "colgroup" }, "Predicted")),
    h(
      "tr",
      h("th.axis", "Actual"),
      classes.map((label) => h("th", { scope: "col" }, clipped(label))),
    ),
    cells.map((row, i) => h("tr", h("th", { scope: "row" }, clipped(classes[i])), row.map(cell))),
  );
}

function asPicture(classes, cells) {
  const square = ({ count, actual, predicted, share, kind }) =>
    count > 0 &&
    svg(
      `rect.${kind}`,
      { x: predicted, y: actual, width: 1, height: 1, opacity: 0.1 + 0.9 * share },
      svg(
        "title",
        `${counted(count, "row")} of ${classes[actual]} predicted as ${classes[predicted]}`,
      ),
    );
  const viewBox = `0 0 ${classes.length} ${classes.length}`;
  return [
    svg(
      "svg.confusion",
      { viewBox, role: "img", "aria-label": "Confusion matrix" },
      cells.flat().map(square),
    ),
    h(
      "p.caption",
      "Actual classes run down and predicted ones across. Point at a square to see which.",
    ),
  ];
}
