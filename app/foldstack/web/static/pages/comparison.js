// Comparing a name's versions, row by row, on a file that the visitor drops.

import { path, post } from "../api.js";
import { h } from "../dom.js";
import { counted, number, score, withoutNoise } from "../format.js";
import { addDataset, discard, temporary } from "../parts/datasets.js";
import { badge, card, figures } from "../parts/layout.js";
import { problem, warnings } from "../parts/messages.js";
import { metricInWords, scoresTable } from "../parts/scores.js";
import { uploader } from "../parts/uploader.js";

const MOST_COMPARED = 5;
const VERDICTS = {
  better: ["succeeded", "Better"],
  worse: ["failed", "Worse"],
  unclear: ["plain", "No clear difference"],
};

export function comparisonCard(model, versions, signal) {
  const against = versions.find((each) => each.live) ?? model;
  const rivals = versions
    .filter((each, i) => i < MOST_COMPARED || each.id === model.id)
    .filter((each) => each.id !== against.id);

  async function send(file, transfer) {
    const dataset = temporary(await addDataset(file, transfer), transfer.signal);
    try {
      if (!rivals.length) return await alone(against, dataset);
      const results = [];
      for (const rival of rivals) {
        transfer.signal.throwIfAborted();
        results.push(await pair(rival, against, dataset));
      }
      return results;
    } finally {
      await discard(dataset.id);
    }
  }

  const caption = rivals.length
    ? `The fair test: the latest versions against version ${against.version}, on one file that has the true answers.`
    : "Check this version against its report, on a file that has the true answers.";
  return card("Compare on new rows", caption, uploader("Drop a labelled file", signal, send));
}

async function alone(model, dataset) {
  const evaluation = await post(path`models/${model.id}/evaluate`, { dataset_id: dataset.id });
  const entries = [
    { ...evaluation, name: "This file", note: counted(evaluation.rows_scored, "row") },
    { ...model, name: "Its report" },
  ];
  return [scoresTable("Scored on", entries, model), warnings(evaluation.warnings)];
}

/** A pair that cannot be compared says so, and leaves the others be. */
async function pair(rival, against, dataset) {
  const title = `Version ${rival.version} against version ${against.version} `;
  const body = { against: against.id, dataset_id: dataset.id };
  const contents = await post(path`models/${rival.id}/compare`, body).then(
    (found) => [h("h3", title, badge(...VERDICTS[found.verdict])), scores(rival, against, found)],
    (error) => [h("h3", title), problem(error.message)],
  );
  return h("div.pair", contents);
}

function scores(rival, against, found) {
  const signed = (value) => {
    const change = withoutNoise(value, found.score);
    return (change > 0 ? "+" : "") + number(change, 3);
  };
  const interval = found.difference_interval?.map(signed).join(" to ");
  return [
    figures([
      [`Version ${rival.version}`, score(found.score)],
      [`Version ${against.version}`, score(found.against_score)],
      ["Difference", signed(found.difference)],
    ]),
    h(
      "p.caption",
      `${metricInWords(found)}, on ${counted(found.rows, "row")} that neither trained on.`,
      interval && ` The difference's 95% interval is ${interval}.`,
    ),
    warnings(found.warnings),
  ];
}
