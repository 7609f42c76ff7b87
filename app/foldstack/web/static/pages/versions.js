// A name's versions: comparing them, choosing the live one, and making the next.

import { get, path, remove } from "../api.js";
import { h } from "../dom.js";
import { number, score, withoutNoise } from "../format.js";
import { refresh, toModel } from "../links.js";
import { confirmed } from "../parts/confirm.js";
import { badge, card, table } from "../parts/layout.js";
import { attempt } from "../parts/messages.js";
import { marksColumn } from "../parts/scores.js";
import { METRICS } from "../words.js";
import { comparisonCard } from "./comparison.js";
import { created, method } from "./lists.js";
import { retrainingCard } from "./retraining.js";
import { promote } from "./standing.js";

const MOST_LISTED = 1000;

export async function versionsTab(model, signal) {
  const [{ items: versions }, retraining] = await Promise.all([
    get("models", { name: model.name, limit: MOST_LISTED }),
    retrainingCard(model, signal),
  ]);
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
      (!each.live || versions.length === 1) && action("quiet.small", "Delete", deleteVersion, each),
    );
  const isComparable = (each) => each.metric === model.metric && each.target === model.target;
  const columns = [
    { title: "Version", kind: "version", cell: versionLink },
    method,
    { title: "Rows", kind: "numeric wide", cell: (each) => number(each.rows) },
    marksColumn(versions.filter(isComparable)),
    { title: "Score", kind: "numeric", cell: namedScore },
    created,
    { title: h("span.unseen", "Actions"), kind: "numeric", cell: actions },
  ];
  return [
    card(
      "Versions",
      "The live version answers for the bare name. Each score is from that version's own table, with its 95% interval.",
      failure,
      table(columns, versions, 20),
    ),
    h("div.cards", comparisonCard(model, versions, signal), retraining),
  ];
}

function versionLink(model) {
  return [
    h("a", { href: toModel(model) }, `Version ${model.version}`),
    " ",
    model.live && badge("succeeded", "Live"),
  ];
}

function namedScore(model) {
  const shown = score(withoutNoise(model.score, model.baseline));
  return [h("small.metric", METRICS[model.metric].label), " ", shown];
}

async function deleteVersion(version, shown) {
  const consequence = "Calls that name it will fail. This cannot be undone.";
  if (!(await confirmed(`Delete version ${version.version}?`, consequence, "Delete"))) return;
  await remove(path`models/${version.id}`);
  if (version.id === shown.id) location.replace("#/models");
  else refresh();
}
