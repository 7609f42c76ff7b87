// The lists of models, datasets and jobs.

import { get } from "../api.js";
import { h } from "../dom.js";
import { ago, bytes, counted, number, percent, score, sentence } from "../format.js";
import { toDataset, toJob, toModel } from "../links.js";
import { badge, clipped, heading, table } from "../parts/layout.js";
import { METHODS, METRICS } from "../words.js";

const PER_PAGE = 50;

const link = (href, text) => h("a", { href }, clipped(text));
const target = { title: "Predicts", kind: "wide", cell: (item) => clipped(item.target) };
export const method = { title: "Method", kind: "wide", cell: (item) => METHODS[item.method].label };
export const created = {
  title: "Created",
  kind: "numeric wide",
  cell: ({ created_at: at }) =>
    h("time", { datetime: at, title: new Date(at).toLocaleString() }, ago(at)),
};

const COLUMNS = {
  models: [
    { title: "Model", cell: (model) => link(toModel(model), model.name) },
    {
      title: "Version",
      cell: (model) => [model.version, " ", model.live && badge("succeeded", "Live")],
    },
    target,
    method,
    {
      title: "Score",
      kind: "numeric",
      cell: (m) => [h("small", METRICS[m.metric].label), " ", score(m.score)],
    },
    created,
  ],
  datasets: [
    { title: "Dataset", cell: (dataset) => link(toDataset(dataset.id), dataset.name) },
    { title: "Rows", kind: "numeric", cell: (dataset) => number(dataset.rows) },
    { title: "Columns", kind: "numeric", cell: (dataset) => number(dataset.columns.length) },
    { title: "Size", kind: "numeric wide", cell: (dataset) => bytes(dataset.size_bytes) },
    created,
  ],
  jobs: [
    { title: "Model", cell: (job) => link(toJob(job.id), job.name) },
    { title: "Status", cell: status },
    target,
    method,
    created,
  ],
};

export function listed(kind, items) {
  return table(COLUMNS[kind], items);
}

export async function listPage(_signal, kind, pageNumber = "1") {
  const page = Number(pageNumber);
  const { items, total } = await get(kind, { limit: PER_PAGE, offset: (page - 1) * PER_PAGE });
  const start = h("a.button.primary", { href: "#/" }, "Upload a table");
  if (!total) {
    return h(
      "section.card.alone",
      h("h1", `No ${kind} yet`),
      h("p", "It all starts with a table."),
      start,
    );
  }
  const turn = (step, text) => h("a.button", { href: `#/${kind}?page=${page + step}` }, text);
  return [
    heading(sentence(kind), [counted(total, kind.slice(0, -1))], start),
    h("section.card", listed(kind, items)),
    h(
      "div.actions",
      page > 1 && turn(-1, "← Newer"),
      page * PER_PAGE < total && turn(1, "Older →"),
    ),
  ];
}

function status(job) {
  return badge(job.status, [
    sentence(job.status),
    job.status === "running" && ` ${percent(job.progress)}`,
  ]);
}
