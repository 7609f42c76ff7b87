// The lists of models, datasets and jobs.

import { get } from "../api.js";
import { h } from "../dom.js";
import { ago, bytes, counted, number, percent, score, sentence, withoutNoise } from "../format.js";
import { toDataset, toJob, toModel } from "../links.js";
import { badge, clipped, heading, table } from "../parts/layout.js";
import { readingInWords } from "../parts/reading.js";
import { watching } from "../parts/watching.js";
import { METHODS, METRICS } from "../words.js";

const PER_PAGE = 50;

const link = (href, text) => h("a", { href }, h("bdi.clipped", text));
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
      cell: (m) => [
        h("small", METRICS[m.metric].label),
        " ",
        score(withoutNoise(m.score, m.baseline)),
      ],
    },
    created,
  ],
  datasets: [
    {
      title: "Dataset",
      cell: ({ id, name, options }) => [
        link(toDataset(id), name),
        h("small.below", readingInWords(options)),
      ],
    },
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

export function listPage(signal, kind, pageNumber = "1") {
  const page = Number(pageNumber);
  return watching(
    signal,
    () => get(kind, { limit: PER_PAGE, offset: (page - 1) * PER_PAGE }),
    (loaded) => onePage(kind, page, loaded),
    ({ items }) => kind === "jobs" && items.some((job) => !job.finished_at),
  );
}

function onePage(kind, page, { items, total }) {
  const start = h("a.button.primary", { href: "#/" }, "Upload a table");
  const bring = kind === "models" && h("a.button", { href: "#/import" }, "Import a model");
  if (!total) {
    return h(
      "section.card.alone",
      h("h1", `No ${kind} yet`),
      h("p", "It all starts with a table."),
      start,
      bring,
    );
  }
  const turn = (step, text) => h("a.button", { href: `#/${kind}?page=${page + step}` }, text);
  return [
    heading(sentence(kind), [counted(total, kind.slice(0, -1))], bring, start),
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
