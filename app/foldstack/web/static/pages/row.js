// One row to predict, as a form built from the model's columns.

import { h } from "../dom.js";
import { field, select, suggesting } from "../parts/fields.js";
import { folded } from "../parts/layout.js";

const MOST_AT_ONCE = 24;
const MOST_IN_A_MENU = 50;
const LONGEST_SHORT_NAME = 18;
const MISSING = [null, "(missing)"];

/** The row starts as a typical one. `values()` gives it as the fields now stand. */
export function rowFields(model) {
  const cells = model.features.map((feature) => ({ ...feature, value: feature.example }));
  const values = () => Object.fromEntries(cells.map(({ name, value }) => [name, value]));
  const grid = (some) =>
    h(
      "div.fields",
      some.map((cell) => field(label(cell.name), control(cell))),
    );
  if (cells.length <= MOST_AT_ONCE) return { values, element: grid(cells) };

  const weight = new Map(model.importance.map(({ column, importance }) => [column, importance]));
  const ranked = cells.toSorted((a, b) => (weight.get(b.name) ?? 0) - (weight.get(a.name) ?? 0));
  const [first, rest] = [ranked.slice(0, MOST_AT_ONCE / 2), ranked.slice(MOST_AT_ONCE / 2)];
  return {
    values,
    element: [grid(first), folded(`${rest.length} columns that matter less`, () => grid(rest))],
  };
}

function label(name) {
  return h("bdi.named", { class: name.length > LONGEST_SHORT_NAME && "long" }, name);
}

function control(cell) {
  const known = cell.type === "boolean" ? [true, false] : cell.values;
  if (known?.length <= MOST_IN_A_MENU) {
    const sorted = known.toSorted(new Intl.Collator("en", { numeric: true }).compare);
    return select(cell, "value", [...sorted.map((value) => [value, value]), MISSING]);
  }
  const oninput = ({ target }) => (cell.value = typed(target.value, cell.type));
  const attributes = { oninput, placeholder: MISSING[1], spellcheck: "false" };
  if (cell.type === "text") return h("textarea", { rows: 2, ...attributes }, cell.value);
  const input = h("input", { value: cell.value, ...attributes });
  return known ? suggesting(input, known) : input;
}

/** A plain number goes as a number. Anything else goes as written, for the model to read. */
function typed(text, type) {
  if (!text.trim()) return null;
  return type === "number" && /^-?\d{1,15}(\.\d+)?$/.test(text.trim()) ? Number(text) : text;
}
