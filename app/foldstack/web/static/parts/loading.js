// Part of a page that follows a choice, and takes a request to draw.

import { fill, h } from "../dom.js";
import { problem, retrying } from "./messages.js";

/** `reload()` shows what `draw()` resolves to in `element`, unless a later call overtakes it. */
export function loading(draw) {
  const element = h("div.stack.loading", h("progress", { "aria-label": "Loading" }));
  let latest = 0;

  async function reload() {
    const mine = ++latest;
    element.ariaBusy = "true";
    const drawn = await draw().catch((error) => [problem(error.message), retrying(error, reload)]);
    if (mine === latest) fill(element, drawn).ariaBusy = null;
  }

  return { element, reload };
}
