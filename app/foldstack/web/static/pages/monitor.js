// What a version has served of late: whether the rows have drifted, and how it really scores.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { field, select } from "../parts/fields.js";
import { loading } from "../parts/loading.js";
import { warnings } from "../parts/messages.js";
import { columnsCard, daysCard, driftCard, predictionsCard } from "./drift.js";
import { liveScoreCard, outcomesCard } from "./outcomes.js";

const PERIODS = [[1, "Today"], ...[7, 30, 90, 365].map((days) => [days, `The last ${days} days`])];

export async function monitorTab(model, signal) {
  const period = { days: 7 };
  const { element, reload } = loading(async () =>
    monitored(model, await get(path`models/${model.id}/monitor`, period)),
  );
  await reload();
  return [
    h(
      "div.monitor",
      h("div.period", field("Period", select(period, "days", PERIODS, { onchange: reload }))),
      element,
    ),
    outcomesCard(model, signal, reload),
  ];
}

function monitored(model, report) {
  const { rows, outcomes } = report;
  return [
    warnings([...report.warnings, ...outcomes.warnings]),
    h("div.cards", driftCard(report), liveScoreCard(model, outcomes)),
    rows > 0 &&
      h(
        "div.halves",
        columnsCard(report.columns),
        h("div.stack", predictionsCard(model, report.predictions), daysCard(model, report.days)),
      ),
  ];
}
