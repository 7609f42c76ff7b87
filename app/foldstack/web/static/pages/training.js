// The form that starts a job. A plan holds its choices; what is left blank, the service decides.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { toJob } from "../links.js";
import { checkbox, field, numberInput, select, textInput } from "../parts/fields.js";
import { folded } from "../parts/layout.js";
import { attempt } from "../parts/messages.js";
import { choicesOf, METHODS, METRICS, WEIGHTS } from "../words.js";
import { drafts } from "./corrections.js";

const AUTOMATIC = [undefined, "Automatic"];
const TASKS = [AUTOMATIC, ["classification", "A class"], ["regression", "A number"]];

export function firstPlan(dataset) {
  return {
    target: dataset.columns.at(-1).name,
    method: "auto",
    ignore: new Set(),
    validation: {},
    common: {},
    own: { auto: {}, bagging: { learner: "tree" }, blend: {}, stack: {}, select: {} },
  };
}

export function trainingForm(dataset, plan, learners, onTarget) {
  const columns = dataset.columns.map(({ name }) => [name, name]);
  // `column` cannot be chosen by its name alone.
  const names = learners.map(({ name }) => name).filter((name) => name !== "column");
  const [own, failure] = [h("div.stack"), h("div")];
  const name = textInput(plan, "name", { maxlength: 100 });

  function redraw() {
    name.placeholder = suggestedName(dataset, plan.target);
    fill(
      own,
      h("small", METHODS[plan.method].meaning),
      ownFields(plan.method, plan.own[plan.method], names),
    );
  }

  const onsubmit = attempt(failure, async () => {
    const job = await post("jobs", {
      dataset_id: dataset.id,
      target: plan.target,
      name: plan.name?.trim() || name.placeholder,
      method: plan.method,
      ignore: [...plan.ignore].filter((column) => column !== plan.target),
      validation: plan.validation,
      ...plan.common,
      ...plan.own[plan.method],
    });
    drafts.delete(dataset.id);
    location.hash = toJob(job.id);
  });

  redraw();
  return h(
    "form.card.training",
    { onsubmit },
    h("h2", "What should it predict?"),
    field(
      "Target column",
      select(plan, "target", columns, { onchange: () => (redraw(), onTarget()) }),
    ),
    field("Model name", name),
    field("Method", select(plan, "method", choicesOf(METHODS), { onchange: redraw })),
    own,
    folded("More options", () => moreFields(plan, columns)),
    failure,
    h("button.primary.large", "Train"),
  );
}

function ownFields(method, own, learners) {
  const choices = learners.map((name) => [name, name]);
  const toggle = (name) => (isOn) => {
    const members = learners.filter((each) => (each === name ? isOn : own.members?.includes(each)));
    own.members = members.length ? members : undefined;
  };
  const members = h(
    "fieldset",
    h("legend", "Members"),
    h(
      "div.checks",
      learners.map((name) => checkbox(name, own.members?.includes(name), toggle(name))),
    ),
    h("small", "Tick none for a small, diverse set."),
  );
  return {
    auto: null,
    bagging: h(
      "div.fields",
      field("Learner", select(own, "learner", choices)),
      field("Members", numberInput(own, "n_members", { min: 1, placeholder: "Default" })),
    ),
    blend: [members, field("Weights", select(own, "weights", choicesOf(WEIGHTS)))],
    stack: [
      members,
      field("Second model", select(own, "meta", [AUTOMATIC, ["gate", "gate"], ...choices])),
    ],
    select: members,
  }[method];
}

function moreFields({ common, validation }, columns) {
  const optional = [[undefined, "None"], ...columns];
  const flag = (name, label) => checkbox(label, common[name], (isOn) => (common[name] = isOn));
  return [
    h(
      "div.fields",
      field("The target is", select(common, "task", TASKS)),
      field("Metric", select(common, "metric", [AUTOMATIC, ...choicesOf(METRICS)])),
      field(
        "Seconds allowed",
        numberInput(common, "time_limit", { min: 1, step: "any", placeholder: "Default" }),
      ),
      field("Class of interest", textInput(common, "positive", { placeholder: "Yes, or the rarer" })),
    ),
    field(
      "Group column",
      select(validation, "group", optional),
      "Rows of one group, such as a customer, are held out together.",
    ),
    field(
      "Time column",
      select(validation, "time", optional),
      "Score only on rows later than those trained on.",
    ),
    flag("bias_variance", "Measure bias and variance (slower)"),
    flag("promote", "Go live even if the name has a live version"),
  ];
}

/** From the file and the target, so that training on the same again makes the next version. */
function suggestedName(dataset, target) {
  const words = `${dataset.name.replace(/\.\w+$/, "")} ${target}`
    .toLowerCase()
    .match(/[\p{L}\p{N}]{1,24}/gu);
  return [...new Set(words ?? ["model"])].slice(-4).join("-");
}
