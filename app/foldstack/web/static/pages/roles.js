// The columns of a model: how each was read, and what it was used for.

import { h } from "../dom.js";
import { NONE } from "../format.js";
import { card, clipped, table } from "../parts/layout.js";
import { inScreenWords } from "../wording.js";
import { DIRECTIONS, TYPES } from "../words.js";

const FIRST = 12;

function targetType(classes) {
  if (!classes) return "number";
  return typeof classes[0] === "boolean" ? "boolean" : "category";
}

export function rolesCard(model) {
  const { time, series, group } = model.structure;
  const entries = new Map();
  const note = (name, more) => entries.set(name, { name, ...more, ...entries.get(name) });

  // The first role that a column is given here is the one shown.
  note(model.target, { role: "Target", type: targetType(model.classes) });
  if (time) note(time, { role: "Time" });
  for (const name of series) note(name, { role: "Series" });
  for (const name of group) note(name, { role: "Group" });
  if (model.exposure) note(model.exposure, { role: "Exposure" });
  for (const [name, way] of Object.entries(model.monotone ?? {})) {
    note(name, { remark: DIRECTIONS[way] });
  }
  for (const { name, type } of model.features) note(name, { role: "Feature", type });
  for (const { column, reason } of model.dropped) {
    note(column, { role: "Left out", remark: inScreenWords(reason) });
  }

  const columns = [
    { title: "Column", cell: ({ name }) => clipped(name) },
    { title: "Type", cell: ({ type }) => TYPES[type] ?? NONE },
    { title: "Role", cell: ({ role, remark }) => [role, remark && h("small.below", remark)] },
  ];
  const isPlain = ({ role, remark }) => role === "Feature" && !remark;
  const ordered = [...entries.values()].sort((a, b) => isPlain(a) - isPlain(b));
  return card("Columns", null, table(columns, ordered, FIRST));
}
