import { h } from "../dom.js";
import { refresh } from "../links.js";

const TITLES = { 0: "No answer", 403: "Not allowed", 404: "Not found" };

export function failurePage({ status, message }) {
  return h(
    "section.card.alone",
    h("h1", TITLES[status] ?? "Something went wrong"),
    h("p", { role: "alert" }, message),
    h(
      "div.actions",
      status !== 404 && h("button.primary", { onclick: refresh }, "Try again"),
      h("a.button", { href: "#/" }, "Go to the start"),
    ),
  );
}
