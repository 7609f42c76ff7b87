// Actual classes by predicted ones, each cell shaded by its share of its row.

import { h, svg } from "../dom.js";
import { number } from "../format.js";
import { clipped, table } from "../parts/layout.js";

const MOST_WITH_NUMBERS = 12;
// Beyond this many letters in all, columns are headed by their classes' numbers.
const MOST_LETTERS_ACROSS = 24;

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
  const longest = Math.max(...classes.map((label) => String(label).length));
  const isNumbered = longest > 2 && longest * classes.length > MOST_LETTERS_ACROSS;
  const cell = ({ count, share, kind }) => h(`td.${kind}`, { "--share": share }, number(count));
  const top = (label, i) =>
    h("th", { scope: "col", "aria-label": label }, isNumbered ? i + 1 : clipped(label));
  const side = (i) =>
    h("th", { scope: "row" }, h("span", clipped(classes[i]), isNumbered && h("small", i + 1)));
  return h(
    "div.matrix",
    h(
      "table.confusion",
      h("tr", h("td"), h("th.axis", { colspan: classes.length, scope: "colgroup" }, "Predicted")),
      h("tr", h("th.axis", "Actual"), classes.map(top)),
      cells.map((row, i) => h("tr", side(i), row.map(cell))),
    ),
  );
}

function asPicture(classes, cells) {
  const filled = cells.flat().filter(({ count }) => count > 0);
  const square = ({ actual, predicted, share, kind }) =>
    svg(`rect.${kind}`, {
      x: predicted,
      y: actual,
      width: 1,
      height: 1,
      opacity: 0.1 + 0.9 * share,
    });
  const mistakes = filled.filter(({ kind }) => kind === "wrong").sort((a, b) => b.count - a.count);
  const columns = [
    { title: "Actual", cell: ({ actual }) => clipped(classes[actual]) },
    { title: "Mistaken for", cell: ({ predicted }) => clipped(classes[predicted]) },
    { title: "Rows", kind: "numeric", cell: ({ count }) => number(count) },
  ];
  const viewBox = `0 0 ${classes.length} ${classes.length}`;
  return [
    svg(
      "svg.confusion",
      { viewBox, role: "img", "aria-label": "Confusion matrix" },
      filled.map(square),
    ),
    h("p.caption", "Actual classes run down and predicted ones across."),
    mistakes.length > 0 && table(columns, mistakes, 6),
  ];
}
