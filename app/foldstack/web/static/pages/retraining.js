// Making the next version from a dropped file, alone or added to the earlier rows.

import { get, path, post, remove } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { toJob } from "../links.js";
import { confirmed } from "../parts/confirm.js";
import { addDataset, discard, temporary } from "../parts/datasets.js";
import { checkbox } from "../parts/fields.js";
import { card } from "../parts/layout.js";
import { warnings } from "../parts/messages.js";
import { uploader } from "../parts/uploader.js";
import { FIELDS } from "../words.js";

export async function retrainingCard(model, signal) {
  const earlier = await trainingData(model);
  let base = null;
  const choice = earlier
    ? [
        checkbox(FIELDS.dataset_ids, false, (isOn) => (base = isOn ? earlier : null)),
        h("small", `Tick it if the file lacks this version's ${counted(earlier.rows, "row")}.`),
      ]
    : h("small", "This version's dataset is not here, so the file must hold all the rows.");
  return card(
    "Retrain",
    `Makes the next version with version ${model.version}'s recipe. It goes live only when you promote it.`,
    h("div", choice),
    uploader("Drop newer data", signal, (file, transfer) => retrain(model, base, file, transfer)),
  );
}

/** Returns null if the model was imported, or its dataset was deleted. */
async function trainingData({ dataset_id: id }) {
  try {
    return id && (await get(path`datasets/${id}`));
  } catch (error) {
    if (error.status !== 404) throw error;
    return null;
  }
}

/** Of the datasets made on the way, only one that a job uses outlasts this. */
async function retrain(model, base, file, transfer) {
  const { signal } = transfer;
  const made = [temporary(await addDataset(file, transfer), signal)];
  try {
    if (base) {
      const combined = await post("datasets/combine", { dataset_ids: [base.id, made[0].id] });
      made.push(temporary(combined, signal));
    }
    signal.throwIfAborted();
    const notices = made.flatMap((dataset) => dataset.warnings);
    if (!(await isAsMeant(notices))) return warnings(notices);

    const job = await post(path`models/${model.id}/retrain`, { dataset_id: made.at(-1).id });
    if (signal.aborted) await withdraw(job);
    else location.hash = toJob(job.id);
  } finally {
    await Promise.all(made.map(({ id }) => discard(id)));
  }
}

function isAsMeant(notices) {
  const said = [...new Set(notices.map(({ message }) => message))].join(" ");
  return !said || confirmed("Was the file read as you meant?", said, "Retrain");
}

/** Undoes a job that was stopped while it was being submitted. It may have made its own dataset. */
async function withdraw(job) {
  await post(path`jobs/${job.id}/cancel`);
  await remove(path`jobs/${job.id}`);
  await discard(job.dataset_id);
}
