// Reading a dataset again. That makes a new dataset, which takes the old one's place on the page.

import { path, post, remove } from "../api.js";
import { refresh, toDataset } from "../links.js";
import { withChanges } from "../parts/reading.js";
import { keepPlan, planFor } from "./plans.js";

/** These datasets were made in this visit. Only they are deleted when corrected, if unused. */
export const drafts = new Set();

/** Returns `reread(changes)`. Meanwhile the form is inert, or it would train on the old reading. */
export function rereading(dataset, form, signal) {
  let latest = null;
  return async (changes) => {
    // A correction made while another is under way carries both.
    const asked = (latest = withChanges(latest ?? {}, changes));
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
  if (names(next) === names(dataset)) keepPlan(next.id, planFor(dataset.id));
  drafts.add(next.id);
  history.replaceState(null, "", toDataset(next.id));
  refresh();
  if (!drafts.delete(dataset.id)) return;
  // The service refuses if it has been trained on, in this tab or any other.
  await remove(path`datasets/${dataset.id}`, { unused: true }).catch(() => {});
}
