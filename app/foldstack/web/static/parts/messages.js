// Warnings and errors, in the service's own words.

import { fill, h } from "../dom.js";
import { gradually } from "./layout.js";

export function warnings(notices) {
  if (!notices.length) return null;
  const list = h("ul", { "aria-label": "Warnings" });
  const more = gradually(list, notices, (notice) => h("li", withCode(notice.message)), 4);
  return h("div.message.warning", list, more);
}

export function problem(message) {
  return h("div.message.problem", { role: "alert" }, withCode(message));
}

/** An event handler that runs `task`, one at a time, and shows its failure in `place`. */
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

/** The service writes the names of options between backticks. */
function withCode(message) {
  return message.split(/(?<= )`([a-z_]+)`/).map((text, i) => (i % 2 ? h("code", text) : text));
}
