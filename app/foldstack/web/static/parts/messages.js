// Warnings and errors, with a button for each fix that the service offers.

import { fill, h } from "../dom.js";
import { inScreenWords } from "../wording.js";
import { gradually } from "./layout.js";

/** `offer(notice)` returns what to show under a warning, such as its buttons. */
export function warnings(notices, offer) {
  if (!notices.length) return null;
  const list = h("ul", { "aria-label": "Warnings" });
  const item = (notice) => h("li", inScreenWords(notice.message), offer?.(notice));
  return h("div.message.warning", list, gradually(list, notices, item, 4));
}

export function problem(message) {
  return h("div.message.problem", { role: "alert" }, inScreenWords(message));
}

/** Makes a button that sends a request again, if the error may be temporary. */
export function retrying(error, retry) {
  const button = h("button.primary", { type: "button", onclick: retry }, "Try again");
  return Boolean(error.isPassing) && h("div.actions", button);
}

/** Returns an event handler that runs `task`, one at a time, and shows its failure in `place`. */
export function attempt(place, task) {
  return async (event) => {
    event.preventDefault();
    const control = event.submitter ?? event.currentTarget;
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    fill(place);
    try {
      await task();
    } catch (error) {
      fill(place, problem(error.message)).scrollIntoView({ block: "nearest" });
    } finally {
      control.ariaBusy = null;
    }
  };
}
