// What really happened to the rows that a model predicted, and the score that this gives.

import { path, read, upload } from "../api.js";
import { h } from "../dom.js";
import { counted, number, percent, score } from "../format.js";
import { field, textInput } from "../parts/fields.js";
import { card, figures } from "../parts/layout.js";
import { warnings } from "../parts/messages.js";
import { metricInWords, scoresTable } from "../parts/scores.js";
import { uploader } from "../parts/uploader.js";
import { FIELDS } from "../words.js";

const RECEIPT = {
  added: "Added",
  repeated: "Sent before",
  corrected: "Corrected",
  unknown: "Unknown ids",
};

export function liveScoreCard(model, live) {
  if (!live.rows) {
    const text =
      "Send ids with the rows to predict. When their outcomes are known, add them below.";
    return card("Live score", null, h("p.big.idle", "No outcomes"), h("p.caption", text));
  }
  const entries = [
    { ...live, name: "Live", note: counted(live.rows_scored, "outcome") },
    {
      name: "Its report",
      score: live.promised_score,
      score_interval: live.promised_score_interval,
    },
  ];
  return card(
    "Live score",
    null,
    h("p.big", score(live.score)),
    h(
      "p.caption",
      `${metricInWords(live)}. `,
      live.coverage !== null &&
        `Its ${percent(live.promised_coverage)} ${model.classes ? "sets" : "intervals"} held ` +
          `the truth ${percent(live.coverage)} of the time.`,
    ),
    scoresTable("Score", entries, live),
  );
}

export function outcomesCard(model, signal, onAdded) {
  const names = {};
  const column = (name, placeholder) =>
    field(FIELDS[name], textInput(names, name, { placeholder }));

  async function send(file, transfer) {
    const query = { ...transfer.query, ...names };
    const route = path`models/${model.id}/outcomes`;
    const receipt = await upload(route, file, { ...transfer, query }).then(read);
    onAdded();
    const counts = Object.entries(RECEIPT).map(([name, label]) => [label, number(receipt[name])]);
    return [figures(counts), warnings(receipt.warnings)];
  }

  return card(
    "Add outcomes",
    "A file with the id that each row was predicted under, and what then happened.",
    h("div.fields.roomy", column("id_column", "id"), column("actual_column", model.target)),
    uploader("Drop a file of outcomes", signal, send),
  );
}
