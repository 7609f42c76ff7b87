// What a version that is not live says of the one that is.

import { get, path, post } from "../api.js";
import { h } from "../dom.js";
import { refresh, toModel } from "../links.js";
import { confirmed } from "../parts/confirm.js";
import { named } from "../parts/layout.js";
import { attempt } from "../parts/messages.js";

const leaks = ({ warnings }) =>
  warnings.filter(({ code }) => code === "target_leak").map(({ column }) => column);

export async function standing(model) {
  if (model.live) return null;
  const [live] = (await get("models", { name: model.name, live: true })).items;
  const mended = live ? leaks(live).filter((column) => !leaks(model).includes(column)) : [];
  const failure = h("div");
  const onclick = attempt(failure, () => promote(model));
  const which = live
    ? [h("a", { href: toModel(live) }, `Version ${live.version}`), " is still live"]
    : "No version is live";
  return [
    h(
      `div.message.${mended.length ? "warning" : "note"}`,
      which,
      mended.length > 0
        ? [", and it relies on ", named(mended[0]), ", which gives the target away."]
        : ".",
      " Requests for ",
      named(model.name),
      " will not use this version until you promote it.",
      h("div.actions", h("button.small", { onclick }, "Promote this version")),
    ),
    failure,
  ];
}

export async function promote(version) {
  const route = path`models/${version.id}/promote`;
  try {
    await post(route);
  } catch (error) {
    if (error.status !== 409) throw error;
    if (!(await confirmed("Promote it anyway?", error.message, "Promote"))) return;
    await post(route, undefined, { force: true });
  }
  refresh();
}
