// Predicting one row from a form, or a whole file.

import { address, post, upload } from "../api.js";
import { curl } from "../curl.js";
import { fill, h } from "../dom.js";
import { bytes } from "../format.js";
import { reference } from "../links.js";
import { TYPING_PAUSE_MS } from "../parts/fields.js";
import { card, named } from "../parts/layout.js";
import { problem, retrying, warnings } from "../parts/messages.js";
import { copyable, save } from "../parts/export.js";
import { uploader } from "../parts/uploader.js";
import { answerGist, answerView } from "./answer.js";
import { rowFields } from "./row.js";

const COVERAGE = 0.9;

export async function predictTab(model, signal) {
  const row = rowFields(model);
  const [answer, command] = [h("section.card.answer", { "aria-live": "polite" }), h("div")];
  const gist = h("p.message.note.gist", { "aria-hidden": "true" });
  let [latest, timer] = [null, null];

  async function predict() {
    const asked = (latest = { model: reference(model), rows: [row.values()], explain: true });
    const { sent = asked, reply, caveat, error } = await ask(asked).catch((error) => ({ error }));
    if (asked !== latest) return;
    const view = error
      ? [h("h2", "No prediction"), problem(error.message), retrying(error, soon)]
      : [answerView(model, sent, reply), caveat && h("p.caption", caveat)];
    fill(answer, view).ariaBusy = null;
    fill(gist, error ? "No prediction. The reason is below the form." : answerGist(model, reply));
    fill(command, copyable(curl(address("predict"), sent)));
  }

  function soon(event) {
    event.preventDefault();
    [answer.ariaBusy, latest] = ["true", null];
    clearTimeout(timer);
    timer = setTimeout(predict, TYPING_PAUSE_MS);
  }

  await predict();
  return [
    h(
      "div.halves.asking",
      h(
        "form",
        { oninput: soon, onsubmit: soon },
        gist,
        card(
          "One row",
          "It starts as a typical row. Change any value, and the prediction follows.",
          row.element,
        ),
      ),
      answer,
      card(
        "The same call from a program",
        [
          "Ask for ",
          h("code", model.name),
          ", without the version, to follow whichever one is live.",
        ],
        command,
      ),
    ),
    card(
      "A whole file",
      "You get your own columns back, with the predictions beside them.",
      uploader("Drop a file to score", signal, (file, transfer) =>
        scoreFile(model, file, transfer),
      ),
    ),
  ];
}

/** Returns the request that was sent and its response. A small table may not support the coverage. */
async function ask(body) {
  const covered = { ...body, coverage: COVERAGE };
  try {
    return { sent: covered, reply: await post("predict", covered) };
  } catch (error) {
    if (error.status !== 422) throw error;
    return { sent: body, reply: await post("predict", body), caveat: error.message };
  }
}

async function scoreFile(model, file, transfer) {
  const query = { ...transfer.query, model: model.id };
  const response = await upload("predict", file, { ...transfer, query, accept: "text/csv" });
  const scored = await response.blob();
  const filename = `${file.name.replace(/\.\w+$/, "")}-predictions.csv`;
  save(scored, filename);
  return [
    h(
      "div.message.success",
      h("span", "Scored into ", named(filename), ` (${bytes(scored.size)}).`),
      h("button", { onclick: () => save(scored, filename) }, "Save again"),
    ),
    warnings(JSON.parse(response.headers.get("Foldstack-Warnings"))),
  ];
}
