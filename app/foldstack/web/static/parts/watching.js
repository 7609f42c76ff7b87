// Keeping part of a page up to date while jobs run.

import { fill, h } from "../dom.js";

const PAUSE_MS = 1500;

/**
 * Returns an element that shows `view(await load())`, and does so again for as long as
 * `isChanging` says so of what was loaded. An outage leaves it as it was.
 */
export async function watching(signal, load, view, isChanging) {
  let shown = await load();
  const element = h("div.watching", view(shown));

  async function follow() {
    while (isChanging(shown)) {
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      if (signal.aborted) return;
      const loaded = await load().catch(() => shown);
      if (JSON.stringify(loaded) === JSON.stringify(shown)) continue;
      const focused = element.contains(document.activeElement) && document.activeElement.href;
      fill(element, view((shown = loaded)));
      const links = [...element.querySelectorAll("a")];
      links.find(({ href }) => href === focused)?.focus({ preventScroll: true });
    }
  }

  follow();
  return element;
}
