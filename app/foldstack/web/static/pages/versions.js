// A name's versions: comparing them, choosing the live one, and making the next.

import { get, path, post, remove } from "../api.js";
import { track } from "../charts/bars.js";
import { scaleFor, scoreMarks } from "../charts/gauge.js";
import { h } from "../dom.js";
import { counted, number, score } from "../format.js";
import { refresh, toJob, toModel } from "../links.js";
import { confirmed } from "../parts/confirm.js";
import { badge, card, table } from "../parts/layout.js";
import { attempt, problem, warnings } from "../parts/messages.js";
import { addDataset, uploader } from "../parts/uploader.js";
import { METRICS } from "../words.js";
import { created, method } from "./lists.js";
import { promote } from "./standing.js";

const MOST_LISTED = 1000;
const MOST_TESTED = 5;

export async function versionsTab(model, signal) {
  const { items: versions } = await get("models", { name: model.name, limit: MOST_LISTED });
  const failure = h("div");
  const action = (kind, label, task, each) =>
    h(
      `button.${kind}`,
      {
        onclick: attempt(failure, () => task(each, model)),
        "aria-label": `${label} version ${each.version}`,
      },
      label,
    );
  const actions = (each) =>
    h(
      "div.actions",
      !each.live && action("small", "Promote", promote, each),
      (!each.live || versions.length === 1) && action("quiet.small", "Delete", discard, each),
    );
  const columns = [
    { title: "Version", cell: versionLink },
    method,
    { title: "Rows", kind: "numeric wide", cell: (each) => number(each.rows) },
    ...scoreColumns(versions, model),
    created,
    { title: h("span.unseen", "Actions"), kind: "numeric", cell: actions },
  ];
  const tested = versions.filter((each, i) => i < MOST_TESTED || each.live || each.id === model.id);
  return [
    card(
      "Versions",
      "The live version answers for the bare name. Each score is from that version's own table, with its 95% interval.",
      failure,
      table(columns, versions, 20),
    ),
    h(
      "div.cards",
      card(
        "Compare on new rows",
        "The fair test: the live and latest versions, all on one file that has the true answers.",
        uploader("Drop a labelled file", signal, (file, transfer) =>
          compare(tested, model, file, transfer),
        ),
      ),
      card(
        "Retrain",
        `Makes the next version with version ${model.version}'s recipe. It goes live only when you promote it.`,
        uploader("Drop newer data", signal, (file, transfer) => retrain(model, file, transfer)),
      ),
    ),
  ];
}

function versionLink(model) {
  return [
    h("a", { href: toModel(model) }, `Version ${model.version}`),
    " ",
    model.live && badge("succeeded", "Live"),
  ];
}

/** Only scores of the same metric and target as `model` share its scale. */
function scoreColumns(scored, model) {
  const comparable = scored.filter(
    (each) => each.metric === model.metric && each.target === model.target && each.score !== null,
  );
  const x = comparable.length && scaleFor(comparable);
  return [
    {
      title: "Better →",
      kind: "stretches wide",
      cell: (each) => comparable.includes(each) && track(scoreMarks(each, x)),
    },
    {
      title: "Score",
      kind: "numeric",
      cell: (each) => [h("small.wide", METRICS[each.metric].label), " ", score(each.score)],
    },
  ];
}

async function discard(version, shown) {
  if (
    !(await confirmed(
      `Delete version ${version.version}?`,
      "Calls that name it will fail. This cannot be undone.",
      "Delete",
    ))
  )
    return;
  await remove(path`models/${version.id}`);
  if (version.id === shown.id) location.replace("#/models");
  else refresh();
}

async function compare(versions, model, file, transfer) {
  const dataset = await addDataset(file, transfer);
  const [scored, refusals, notices] = [[], [], new Map()];
  for (const version of versions) {
    const about = (message) => `Version ${version.version}: ${message}`;
    try {
      const evaluation = await post(path`models/${version.id}/evaluate`, {
        dataset_id: dataset.id,
      });
      scored.push({ ...version, ...evaluation });
      for (const { message } of evaluation.warnings) {
        notices.set(message, [...(notices.get(message) ?? []), version.version]);
      }
    } catch (error) {
      refusals.push(problem(about(error.message)));
    }
  }
  await remove(path`datasets/${dataset.id}`);
  const noted = Array.from(notices, ([message, numbers]) => ({
    message: `Version ${numbers.join(", ")}: ${message}`,
  }));
  const columns = [
    { title: `On ${counted(dataset.rows, "row")}`, cell: versionLink },
    ...scoreColumns(scored, model),
  ];
  return [scored.length > 0 && table(columns, scored), refusals, warnings(noted)];
}

async function retrain(model, file, transfer) {
  const dataset = await addDataset(file, transfer);
  const said = dataset.warnings.map((warning) => warning.message).join(" ");
  if (said && !(await confirmed("Was the file read as you meant?", said, "Retrain"))) {
    await remove(path`datasets/${dataset.id}`);
    return warnings(dataset.warnings);
  }
  try {
    location.hash = toJob(
      (await post(path`models/${model.id}/retrain`, { dataset_id: dataset.id })).id,
    );
  } catch (error) {
    if (error.status === 422) await remove(path`datasets/${dataset.id}`);
    throw error;
  }
}
