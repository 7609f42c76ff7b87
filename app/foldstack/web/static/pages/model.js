// One version of a model, in four tabs.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { ago, counted } from "../format.js";
import { toModel } from "../links.js";
import { badge, heading, named } from "../parts/layout.js";
import { METHODS } from "../words.js";
import { monitorTab } from "./monitor.js";
import { predictTab } from "./predict.js";
import { reportTab } from "./report.js";
import { standing } from "./standing.js";
import { versionsTab } from "./versions.js";

const TABS = {
  "": ["Report", reportTab],
  predict: ["Predict", predictTab],
  monitor: ["Monitor", monitorTab],
  versions: ["Versions", versionsTab],
};

export async function modelPage(signal, reference, tab = "") {
  const model = await get(path`models/${reference}`);
  const title = [
    named(model.name),
    " ",
    badge("plain", `Version ${model.version}`),
    " ",
    model.live ? badge("succeeded", "Live") : badge("queued", "Not live"),
  ];
  const facts = [
    ["Predicts ", named(model.target)],
    METHODS[model.method].label,
    counted(model.rows, "row"),
    ago(model.created_at),
  ];
  const link = ([name, [label]]) =>
    h("a", { href: toModel(model, name), "aria-current": name === tab && "page" }, label);
  return [
    heading(
      title,
      facts,
      tab !== "predict" &&
        h("a.button.primary", { href: toModel(model, "predict") }, "Make a prediction"),
    ),
    h("nav.tabs", { "aria-label": "Model" }, Object.entries(TABS).map(link)),
    tab === "" && (await standing(model)),
    await TABS[tab][1](model, signal),
  ];
}
