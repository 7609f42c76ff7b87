// The service's fixes as buttons. A fix holds one field to add to the request.

import { h } from "../dom.js";
import { answerLabel, METRICS, TYPES } from "../words.js";
import { named } from "./layout.js";

export const READING_FIXES = {
  dayfirst: (value) => answerLabel("dayfirst", value),
  decimal: (value) => answerLabel("decimal", value),
  header: (value) => (value ? "The first row is column names" : "The first row is data"),
  sheet: (name) => ["Read sheet ", named(name)],
  missing: () => "Take as missing",
  types: (types) =>
    Object.entries(types).map(([name, type]) => ["Read ", named(name), ` as ${TYPES[type]}`]),
};

export const TRAINING_FIXES = {
  ignore: ([name]) => ["Train again without ", named(name)],
  task: (task) => `Train again as ${task === "regression" ? "a number" : "classes"}`,
  metric: (name) => `Train again for ${METRICS[name].label}`,
};

/** Only the fixes that `labels` knows are offered. Warnings from old releases have none. */
export function fixButtons({ fixes = [] }, labels, apply) {
  const buttons = fixes.flatMap((fix) => {
    const [[name, value]] = Object.entries(fix);
    const attributes = { type: "button", onclick: () => apply(fix) };
    return name in labels ? [h("button.small", attributes, labels[name](value))] : [];
  });
  return buttons.length > 0 && h("div.actions.fixes", buttons);
}
