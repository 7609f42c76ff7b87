// A job as it runs. Once it has succeeded, its address leads on to the model.

import { get, path, post } from "../api.js";
import { membersChart } from "../charts/members.js";
import { fill, h } from "../dom.js";
import { jobEvents } from "../events.js";
import { counted, percent } from "../format.js";
import { toDataset, toModelId } from "../links.js";
import { card, heading, named } from "../parts/layout.js";
import { attempt, problem, warnings } from "../parts/messages.js";
import { METHODS } from "../words.js";

const REDRAW_MS = 150;

export async function jobPage(signal, id) {
  const job = await get(path`jobs/${id}`);
  const [failure, scores] = [h("div"), h("div")];
  const doing = h("p", { role: "status" }, job.message ?? "Waiting for a worker");
  const done = h("b", percent(job.progress));
  const bar = h("progress", { value: job.started_at && job.progress, "aria-label": "Training" });
  const cancel = h(
    "button",
    { onclick: attempt(failure, () => post(path`jobs/${id}/cancel`)) },
    "Cancel",
  );
  const state = h("section.card", h("div.sending", doing, done, bar));
  const lost = h(
    "div.message.warning",
    { role: "status", hidden: true },
    "The service is not answering. The job is kept, and this page will catch up.",
  );

  function end({ status, error, model_id: model }) {
    if (model) return location.replace(toModelId(model));
    cancel.remove();
    fill(
      state,
      h("h2", status === "failed" ? "The training failed" : "The training was cancelled"),
      error && problem(error),
      h(
        "div.actions",
        h("a.button.primary", { href: toDataset(job.dataset_id) }, "Back to the dataset"),
      ),
    );
  }

  async function follow() {
    let [members, metric, timer] = [[], null, null];
    const redraw = () => {
      timer = null;
      const caption = `${counted(members.length, "member")}, scored on held-out rows.`;
      fill(scores, members.length > 0 && card("Members", caption, membersChart(members, metric)));
    };
    for await (const { event, data } of jobEvents(id, signal)) {
      lost.hidden = event !== "lost";
      if (event === "end") end(data);
      if (event !== "progress" && event !== "member") continue;
      if (data.fraction === 0) members = []; // An interrupted job starts again.
      if (data.member) members.push({ ...data.member, weight: null });
      metric = data.metric;
      bar.value = data.fraction;
      fill(done, percent(data.fraction));
      fill(doing, data.message);
      timer ??= setTimeout(redraw, REDRAW_MS);
    }
  }

  if (job.finished_at && !signal.aborted) end(job);
  follow().catch((error) => fill(failure, problem(error.message)));
  const facts = [["Predicting ", named(job.target)], METHODS[job.method].label];
  return [
    heading(["Training ", named(job.name)], facts, !job.finished_at && cancel),
    warnings(job.warnings),
    lost,
    failure,
    state,
    scores,
  ];
}
