import { h } from "../dom.js";
import { inScreenWords } from "../wording.js";

const FOR_GOOD = ["Delete", "Revoke"];

/** Asks before a step that needs a second look. Resolves to whether the visitor agreed. */
export function confirmed(question, consequence, verb) {
  const answer = (value) => ({ type: "button", onclick: () => dialog.close(value) });
  const dialog = h(
    "dialog",
    { "aria-label": question },
    h("h2", question),
    h("p", inScreenWords(consequence)),
    h(
      "div.actions",
      h("button", answer(""), "Leave it"),
      h(FOR_GOOD.includes(verb) ? "button.danger" : "button.primary", answer("yes"), verb),
    ),
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
