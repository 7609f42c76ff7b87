import { h } from "../dom.js";
import { refresh } from "../links.js";
import { inScreenWords } from "../wording.js";

const TITLES = { 0: "No answer", 403: "Not allowed", 404: "Not found", 410: "Deleted" };

export function failurePage({ status, message }) {
  return h(
    "section.card.alone",
    h("h1", TITLES[status] ?? "Something went wrong"),
    h("p", { role: "alert" }, inScreenWords(message)),
    h(
      "div.actions",
      ![404, 410].includes(status) && h("button.primary", { onclick: refresh }, "Try again"),
      h("a.button", { href: "#/" }, "Go to the start"),
    ),
  );
}
