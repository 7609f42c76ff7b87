// A model's score on a labelled file, for each value of one of its columns.

import { path, post } from "../api.js";
import { bars } from "../charts/bars.js";
import { h } from "../dom.js";
import { counted, score } from "../format.js";
import { addDataset, temporary } from "../parts/datasets.js";
import { field, select } from "../parts/fields.js";
import { card } from "../parts/layout.js";
import { loading } from "../parts/loading.js";
import { warnings } from "../parts/messages.js";
import { metricInWords } from "../parts/scores.js";
import { uploader } from "../parts/uploader.js";

const MOST_VALUES = 2000;
const FEW_VALUES = 20;

export function segmentsCard(model, signal) {
  return card(
    "Score by segment",
    "Find where it does worst, such as one region, on new rows that have the true answers.",
    uploader("Drop a labelled file", signal, async (file, transfer) =>
      segments(model, temporary(await addDataset(file, transfer), transfer.signal)),
    ),
  );
}

async function segments(model, dataset) {
  const columns = dataset.columns.filter(({ distinct }) => distinct > 1 && distinct <= MOST_VALUES);
  const first = columns.find(
    ({ name, distinct }) => distinct <= FEW_VALUES && name !== model.target,
  );
  const chosen = { dataset_id: dataset.id, by: first?.name };
  const { element, reload } = loading(() =>
    post(path`models/${model.id}/evaluate`, chosen).then(segmentsChart),
  );
  await reload();
  const choices = [[undefined, "Nothing"], ...columns.map(({ name }) => [name, name])];
  return [field("Split by", select(chosen, "by", choices, { onchange: reload })), element];
}

function segmentsChart(evaluation) {
  const entry = (name, rows, value) => ({ name, note: counted(rows, "row"), value });
  const all = entry("All rows", evaluation.rows_scored, evaluation.score);
  const sign = evaluation.higher_is_better ? 1 : -1;
  const entries = (evaluation.segments ?? [])
    .map((each) => entry(each.value ?? "Missing", each.rows, each.score))
    .sort((a, b) => (a.value === null) - (b.value === null) || sign * (a.value - b.value));
  return [
    h("p.caption", `${metricInWords(evaluation)}.`, entries.length > 0 && " The worst come first."),
    bars([all, ...entries], { format: score, kind: (each) => (each === all ? "member" : "bar") }),
    warnings(evaluation.warnings),
  ];
}
