// How the prediction moves with one column.

import { get, path } from "../api.js";
import { bars } from "../charts/bars.js";
import { effectCurve } from "../charts/lines.js";
import { h } from "../dom.js";
import { number, percent } from "../format.js";
import { field, select } from "../parts/fields.js";
import { card } from "../parts/layout.js";
import { loading } from "../parts/loading.js";

export function effectCard(model) {
  const features = model.features.filter(({ type }) => type !== "text");
  const types = new Map(features.map(({ name, type }) => [name, type]));
  if (!types.size) return null;
  const strongest = model.importance.find(({ column }) => types.has(column));
  const chosen = { column: strongest?.column ?? features[0].name, place: 0 };

  const { element, reload } = loading(async () => {
    const { column, place } = chosen;
    const effect = await get(path`models/${model.id}/effects`, { column });
    return effectChart(model, effect, types.get(column), place);
  });
  reload();
  const columns = features.map(({ name }) => [name, name]);
  const classes = model.classes?.map((label, place) => [place, label]) ?? [];
  return card(
    "A column's effect",
    "The mean prediction if training rows all had each value. It shows the model, not a cause.",
    h(
      "div.fields.roomy",
      { onchange: reload },
      field("Effect of", select(chosen, "column", columns)),
      classes.length > 2 && field("On the chance of", select(chosen, "place", classes)),
    ),
    element,
  );
}

/** With more than two classes, `place` says which to draw. */
function effectChart(model, { column, values, predictions, classes, label }, type, place) {
  const means = predictions.map((each) => (Array.isArray(each) ? each[place] : each));
  const title = classes ? `Chance of ${label ?? classes[place]}` : `Predicted ${model.target}`;
  const format = classes ? (share) => percent(share, 1) : number;
  if (type === "datetime") return effectCurve(column, values, title, means, format);
  if (type === "number") return effectCurve(column, values.map(Number), title, means, format);
  const entries = values.map((name, i) => ({ name, value: means[i] }));
  return [
    h("h3", title),
    bars(
      entries.sort((a, b) => b.value - a.value),
      { format },
    ),
  ];
}
