// Copying text and saving files.

import { h } from "../dom.js";

const LINGER_MS = 60_000;

export function copyable(text) {
  const code = h("pre", { tabindex: 0 }, text);
  async function onclick() {
    // There is no clipboard over plain HTTP, except on localhost.
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
  }
  const button = h("button", { type: "button", onclick, "aria-live": "polite" }, "Copy");
  return h("div.copyable", code, button);
}

/** A plain link could not send the key, so files are fetched first and then saved. */
export function save(blob, filename) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), LINGER_MS);
}
