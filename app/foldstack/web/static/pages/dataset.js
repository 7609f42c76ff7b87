// A dataset as it was understood, beside the form that trains on it.

import { ApiError, get, path, remove } from "../api.js";
import { h } from "../dom.js";
import { bytes, counted } from "../format.js";
import { confirmed } from "../parts/confirm.js";
import { card, clipped, folded, heading, named, table } from "../parts/layout.js";
import { attempt, warnings } from "../parts/messages.js";
import { asking, readingFixes, readingForm, readingInWords } from "../parts/reading.js";
import { columnsCard } from "./columns.js";
import { rereading } from "./corrections.js";
import { keepPlan, planFor } from "./plans.js";
import { trainingForm } from "./training.js";

const PREVIEW_ROWS = 6;
const PREVIEW_COLUMNS = 40;
const DELETED =
  "This dataset was deleted. Its models keep working; to train again, upload the file.";

export async function datasetPage(signal, id) {
  const [dataset, rows, learners] = await Promise.all([
    get(path`datasets/${id}`),
    get(path`datasets/${id}/rows`, { limit: PREVIEW_ROWS }),
    get("learners"),
  ]).catch((error) => {
    // Only the service makes such ids, so this one was a dataset's once.
    const wasDeleted = error.status === 404 && /^[0-9a-f]{32}$/.test(id);
    throw wasDeleted ? new ApiError(410, DELETED) : error;
  });
  const plan = { target: dataset.columns.at(-1).name, ...planFor(id) };
  const failure = h("div.stack");

  const training = trainingForm(dataset, plan, learners.items, () => columns.redraw());
  const reread = rereading(dataset, training.form, signal);
  const columns = columnsCard(dataset, plan, reread);
  const ondelete = attempt(failure, async () => {
    if (!(await confirmed("Delete this dataset?", "Its models keep working.", "Delete"))) return;
    await remove(path`datasets/${id}`);
    location.replace("#/datasets");
  });
  const reading = folded("How the file was read", () =>
    readingForm(dataset.warnings, dataset.options, reread),
  );
  const fixes = (notice) => readingFixes(notice, dataset.options, asking(failure, reread));
  function onchoice() {
    keepPlan(id, plan);
    training.follow();
  }
  const facts = [
    counted(dataset.rows, "row"),
    counted(dataset.columns.length, "column"),
    bytes(dataset.size_bytes),
    readingInWords(dataset.options),
  ].filter(Boolean);

  return [
    heading(named(dataset.name), facts, h("button.quiet", { onclick: ondelete }, "Delete")),
    failure,
    warnings(dataset.warnings, fixes),
    h(
      "div.beside",
      { oninput: onchoice, onchange: onchoice },
      training.form,
      h("div.stack", columns.element, preview(dataset, rows.items), h("section.card", reading)),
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
