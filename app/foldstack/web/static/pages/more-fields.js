// The training form's rarer choices: the task, the metric and what the model must respect.

import { fill, h } from "../dom.js";
import { checkbox, field, numberInput, select, textInput } from "../parts/fields.js";
import { folded } from "../parts/layout.js";
import { choicesOf, DIRECTIONS, FIELDS, METRICS, TASKS } from "../words.js";

export const AUTOMATIC = [undefined, "Automatic"];
const NONE = [undefined, "None"];

/** The section starts open if it holds a choice, so that none acts unseen. */
export function moreFields(dataset, plan) {
  const section = folded("More options", () => fields(dataset, plan));
  section.open = Object.values({ ...plan.common, ...plan.costs, ...plan.monotone }).some(Boolean);
  return section;
}

function fields(dataset, plan) {
  const { common, costs } = plan;
  const numbers = dataset.columns
    .filter(({ type }) => ["number", "boolean"].includes(type))
    .map(({ name }) => [name, name]);
  const flag = (name, label) => checkbox(label, common[name], (isOn) => (common[name] = isOn));
  const amount = (state, name, more) => numberInput(state, name, { min: 0, step: "any", ...more });
  const cost = (name) => field(FIELDS[`costs.${name}`], amount(costs, name));
  return [
    h(
      "div.fields",
      field(FIELDS.task, select(common, "task", [AUTOMATIC, ...choicesOf(TASKS)])),
      field(FIELDS.metric, select(common, "metric", [AUTOMATIC, ...choicesOf(METRICS)])),
      field(FIELDS.time_limit, amount(common, "time_limit", { min: 1, placeholder: "Default" })),
      field(FIELDS.positive, textInput(common, "positive", { placeholder: "Yes, or the rarer" })),
    ),
    field(
      FIELDS.quantile,
      amount(common, "quantile", { max: 1, placeholder: "None" }),
      "For a number. With 0.9, the truth lies below the prediction 90% of the time.",
    ),
    field(
      FIELDS.exposure,
      select(common, "exposure", [NONE, ...numbers]),
      "The prediction is proportional to it, as claims are to the years insured.",
    ),
    h(
      "fieldset.group",
      h("legend", FIELDS.costs),
      h("div.fields", cost("false_positive"), cost("false_negative")),
      h("small", "For two classes. They set the probability at which the answer changes."),
    ),
    h(
      "fieldset.group",
      h("legend", FIELDS.monotone),
      monotoneFields(plan, numbers),
      h("small", "A higher value of the column moves the prediction in only one direction."),
    ),
    flag("bias_variance", "Measure bias and variance (slower)"),
    flag("promote", "Go live even if the name has a live version"),
  ];
}

/** Shows a row for each column that has a direction, and a blank one for the next. */
function monotoneFields(plan, numbers) {
  const list = h("div.fields");

  function row(entry, position) {
    function onchange() {
      plan.monotone = plan.monotone.toSpliced(position, 1, entry).filter(({ column }) => column);
      draw();
      list.querySelectorAll("select")[2 * Math.min(position, plan.monotone.length)].focus();
    }
    const isFree = ([name]) =>
      plan.monotone.every((each) => each === entry || each.column !== name);
    const blank = [undefined, entry.column ? "None" : "Add a column"];
    return [
      select(entry, "column", [blank, ...numbers.filter(isFree)], {
        onchange,
        "aria-label": `One-way column ${position + 1}`,
      }),
      entry.column &&
        select(entry, "direction", choicesOf(DIRECTIONS), {
          "aria-label": `Effect of ${entry.column}`,
        }),
    ];
  }

  const draw = () => fill(list, [...plan.monotone, { direction: "increasing" }].map(row));
  return draw();
}
