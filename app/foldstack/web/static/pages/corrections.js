// Reading a dataset again. That makes a new dataset, which takes the old one's place on the page.

import { path, post, remove } from "../api.js";
import { refresh, toDataset } from "../links.js";

/** Datasets made in this visit and not trained on. Only these are deleted when corrected. */
export const drafts = new Set();
/** What was chosen on each dataset's form, so that Back and corrections do not lose it. */
export const plans = new Map();

/** Returns `reread(changes)`. Meanwhile the form is inert, or it would train on the old reading. */
export function rereading(dataset, form, signal) {
  let latest = null;
  return async (changes) => {
    // A correction made while another is under way carries both.
    const asked = (latest = { ...changes, types: { ...latest?.types, ...changes.types } });
    form.inert = true;
    try {
      const next = await post(path`datasets/${dataset.id}/reread`, asked);
      if (asked !== latest || signal.aborted) return await remove(path`datasets/${next.id}`);
      await replace(dataset, next);
    } catch (error) {
      if (asked === latest) [latest, form.inert] = [null, false];
      throw error;
    }
  };
}

async function replace(dataset, next) {
  const names = ({ columns }) => JSON.stringify(columns.map(({ name }) => name));
  if (names(next) === names(dataset)) plans.set(next.id, plans.get(dataset.id));
  drafts.add(next.id);
  history.replaceState(null, "", toDataset(next.id));
  refresh();
  if (drafts.delete(dataset.id)) await remove(path`datasets/${dataset.id}`);
}
