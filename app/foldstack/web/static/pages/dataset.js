// A dataset as it was understood, beside the form that trains on it.

import { get, path, remove } from "../api.js";
import { h } from "../dom.js";
import { bytes, counted } from "../format.js";
import { confirmed } from "../parts/confirm.js";
import { card, clipped, folded, heading, named, table } from "../parts/layout.js";
import { attempt, warnings } from "../parts/messages.js";
import { offersOption, readingForm } from "../parts/reading.js";
import { columnsCard } from "./columns.js";
import { plans, rereading } from "./corrections.js";
import { firstPlan, trainingForm } from "./training.js";

const PREVIEW_ROWS = 6;
const PREVIEW_COLUMNS = 40;

export async function datasetPage(signal, id) {
  const [dataset, rows, learners] = await Promise.all([
    get(path`datasets/${id}`),
    get(path`datasets/${id}/rows`, { limit: PREVIEW_ROWS }),
    get("learners"),
  ]);
  const plan = plans.get(id) ?? firstPlan(dataset);
  plans.set(id, plan);
  const failure = h("div.stack");
  const said = dataset.warnings.map((warning) => warning.message).join("\n");

  const form = trainingForm(dataset, plan, learners.items, () => columns.redraw());
  const reread = rereading(dataset, form, signal);
  const columns = columnsCard(dataset, plan, reread);
  const ondelete = attempt(failure, async () => {
    if (!(await confirmed("Delete this dataset?", "Its models keep working.", "Delete"))) return;
    await remove(path`datasets/${id}`);
    location.replace("#/datasets");
  });
  const options = { ...dataset.options, types: {} }; // the service remembers earlier corrections
  const reading = folded("How the file was read", () => readingForm(said, options, reread));
  reading.open = offersOption(said);
  const facts = [
    counted(dataset.rows, "row"),
    counted(dataset.columns.length, "column"),
    bytes(dataset.size_bytes),
  ];

  return [
    heading(named(dataset.name), facts, h("button.quiet", { onclick: ondelete }, "Delete")),
    failure,
    warnings(dataset.warnings),
    h(
      "div.beside",
      form,
      h(
        "div.stack",
        reading.open && h("section.card", reading),
        columns.element,
        preview(dataset, rows.items),
        !reading.open && h("section.card", reading),
      ),
    ),
  ];
}

function preview(dataset, rows) {
  const columns = dataset.columns.slice(0, PREVIEW_COLUMNS).map(({ name }) => ({
    title: clipped(name),
    cell: (row) => (row[name] === null ? h("small", "missing") : clipped(row[name])),
  }));
  const caption =
    columns.length < dataset.columns.length && `Of the first ${columns.length} columns.`;
  return card("First rows", caption, table(columns, rows));
}
