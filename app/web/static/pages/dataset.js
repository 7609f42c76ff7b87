// A dataset as it was understood, beside the form that trains on it.

import { get, path, post, remove } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes, counted } from "../format.js";
import { refresh, toDataset } from "../links.js";
import { confirmed } from "../parts/confirm.js";
import { card, clipped, folded, heading, named, table } from "../parts/layout.js";
import { attempt, problem, warnings } from "../parts/messages.js";
import { offersOption, quickAnswers, readingForm } from "../parts/reading.js";
import { columnsCard } from "./columns.js";
import { firstPlan, trainingForm } from "./training.js";

const PREVIEW_ROWS = 6;
const PREVIEW_COLUMNS = 40;

/** Datasets made in this visit and not trained on. Correcting one replaces it. */
export const drafts = new Set();
/** What was chosen on each dataset's form, so that Back and corrections do not lose it. */
const plans = new Map();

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

  let latest = null;
  async function reread(changes) {
    latest = changes;
    const next = await post(path`datasets/${id}/reread`, changes);
    if (latest !== changes || signal.aborted) return remove(path`datasets/${next.id}`);
    const isAlike = (column, i) => column.name === dataset.columns[i]?.name;
    if (next.columns.length === dataset.columns.length && next.columns.every(isAlike))
      plans.set(next.id, plan);
    drafts.add(next.id);
    if (drafts.delete(id)) await remove(path`datasets/${id}`);
    if (signal.aborted) return;
    history.replaceState(null, "", toDataset(next.id));
    refresh();
  }

  /** A corrected type may raise a question of its own, such as which comes first in a date. */
  async function correct(changes, place) {
    // One made while another is under way carries both.
    await reread({ ...changes, types: { ...latest?.types, ...changes.types } }).catch(
      ({ message }) => {
        latest = null;
        fill(
          place,
          problem(message),
          quickAnswers(message, changes, (more) => correct(more, place)),
        );
      },
    );
  }

  const ondelete = attempt(failure, async () => {
    if (!(await confirmed("Delete this dataset?", "Its models keep working.", "Delete"))) return;
    await remove(path`datasets/${id}`);
    location.replace("#/datasets");
  });
  const reading = folded("How the file was read", () => readingForm(said, dataset.options, reread));
  reading.open = offersOption(said);
  const columns = columnsCard(dataset, plan, correct);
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
      trainingForm(dataset, plan, learners.items, {
        onTarget: columns.redraw,
        onStart: () => drafts.delete(id),
      }),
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
