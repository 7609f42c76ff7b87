import { get } from "../api.js";
import { h } from "../dom.js";
import { toDataset } from "../links.js";
import { addDataset } from "../parts/datasets.js";
import { card } from "../parts/layout.js";
import { uploader } from "../parts/uploader.js";
import { watching } from "../parts/watching.js";
import { drafts } from "./corrections.js";
import { listed } from "./lists.js";

const RECENT = 5;
const STEPS = [
  ["Drop a table", "One row for each case, as you saved it. Types, dates and gaps are understood."],
  ["Pick a column", "Many models learn to predict it, and are combined into one that does better."],
  ["Predict", "See how far to trust it, then ask by form, by file or over HTTP."],
];

export async function homePage(signal) {
  return [
    h(
      "section.hero",
      h("h1", "From a spreadsheet to a prediction"),
      h("p", "Foldstack trains an ensemble on your table, and tells you honestly how good it is."),
      datasetUploader(signal),
    ),
    await watching(signal, loadRecent, recent, ({ unfinished }) => unfinished.length > 0),
  ];
}

/** Jobs are read first, so that one which ends meanwhile is not missing from both lists. */
async function loadRecent() {
  const jobs = await get("jobs", { limit: 20 });
  const unfinished = jobs.items.filter((job) => !job.finished_at).slice(0, RECENT);
  return { unfinished, models: await get("models", { limit: RECENT }) };
}

function recent({ unfinished, models }) {
  return [
    unfinished.length > 0 && card("Training now", null, listed("jobs", unfinished)),
    models.total
      ? card(
          "Latest models",
          null,
          listed("models", models.items),
          models.total > RECENT && h("a.more", { href: "#/models" }, `All ${models.total} models`),
        )
      : h(
          "ol.steps",
          STEPS.map(([title, text]) => h("li", h("h2", title), h("p", text))),
        ),
  ];
}

function datasetUploader(signal) {
  return uploader("Drop a spreadsheet here", signal, async (file, transfer) => {
    const { id } = await addDataset(file, transfer);
    drafts.add(id);
    location.hash = toDataset(id);
  });
}
