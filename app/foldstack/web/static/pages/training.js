// The form that starts a job.

import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { toJob, toModel } from "../links.js";
import { checkbox, field, following, numberInput, select, textInput } from "../parts/fields.js";
import { attempt, problem } from "../parts/messages.js";
import { choicesOf, FIELDS, METHODS, WEIGHTS } from "../words.js";
import { AUTOMATIC, moreFields } from "./more-fields.js";
import { asRequest, keepPlan } from "./plans.js";
import { structureFields } from "./structure-fields.js";

const LONGEST_NAME = 100;

/** Call `follow()` after any change to the plan, to say anew what the job would do. */
export function trainingForm(dataset, plan, learners, onTarget) {
  const columns = dataset.columns.map(({ name }) => [name, name]);
  // `column` cannot be chosen by its name alone.
  const names = learners.map(({ name }) => name).filter((name) => name !== "column");
  const [own, failure, taken] = [h("div.stack"), h("div"), h("span", { role: "status" })];
  const name = textInput(plan, "name", { maxlength: LONGEST_NAME });
  const modelName = () => (plan.name?.trim() || suggestedName(dataset, plan.target)).normalize();
  const structure = structureFields(dataset, plan);

  const followName = following(
    (name) => get("models", { name, limit: 1 }),
    (models) => fill(taken, models?.items.map(nameIsTaken)),
  );
  const followStructure = following(
    (request) => post("jobs/preview", request),
    (preview) => structure.show(preview?.structure),
  );
  function follow() {
    followName(modelName());
    // Unticked columns are searched too, so a tick need not start a search of a large table.
    followStructure({ ...asRequest(dataset.id, plan), ignore: [] });
  }

  function redraw() {
    name.placeholder = suggestedName(dataset, plan.target);
    fill(
      own,
      h("small", METHODS[plan.method].meaning),
      ownFields(plan.method, plan.own[plan.method], names),
    );
  }

  const onsubmit = attempt(failure, async () => {
    keepPlan(dataset.id, plan);
    const job = await post("jobs", { ...asRequest(dataset.id, plan), name: modelName() });
    location.hash = toJob(job.id);
  });

  const form = h(
    "form.card.training",
    { onsubmit },
    h("h2", "What should it predict?"),
    field(
      FIELDS.target,
      select(plan, "target", columns, { onchange: () => (redraw(), onTarget()) }),
    ),
    field(FIELDS.name, name, taken),
    field(FIELDS.method, select(plan, "method", choicesOf(METHODS), { onchange: redraw })),
    own,
    structure.element,
    moreFields(dataset, plan),
    failure,
    h("button.primary.large", "Train"),
  );
  // The browser's own bubble soon fades, and on a phone it may not show.
  const oninvalid = ({ target }) =>
    fill(failure, problem(`${target.labels[0].textContent}: ${target.validationMessage}`));
  form.addEventListener("invalid", oninvalid, true);
  redraw();
  follow();
  return { form, follow };
}

function nameIsTaken(latest) {
  return [
    h("a", { href: toModel(latest, "versions") }, "This name is taken"),
    ", so this will be that model's next version. Change it to make a separate model.",
  ];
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
      field("Learner", select(own, "learner", [AUTOMATIC, ...choices])),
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

/** Uses the file and the target, so that training on them again makes the next version. */
function suggestedName(dataset, target) {
  const words = (text) => text.toLowerCase().match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? [];
  const parts = [dataset.name.replace(/\.\w+$/, ""), target].map((text) => words(text).join("-"));
  const all = [...new Set(parts)].filter(Boolean).join("-");
  const letters = [...(all || "model")];
  // Files that differ usually do so at the start or the end of their names.
  const kept = LONGEST_NAME / 2;
  return letters.toSpliced(kept, Math.max(0, letters.length - 2 * kept)).join("");
}
