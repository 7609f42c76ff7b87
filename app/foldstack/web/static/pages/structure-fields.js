// The time, the series and the horizon that the service finds, to confirm or to change.

import { fill, h } from "../dom.js";
import { steps } from "../format.js";
import { checkbox, field, numberInput, select } from "../parts/fields.js";
import { folded, named } from "../parts/layout.js";
import { FIELDS } from "../words.js";

const MOST_KEYS = 3;

/** `show(structure)` takes what the job would use, or null if that is not known. */
export function structureFields(dataset, plan) {
  const [summary, keys, step] = [h("div.found", { role: "status" }), h("div.stack"), h("span")];
  const choices = (columns) => columns.map(({ name }) => [name, name]);
  const times = choices(
    dataset.columns.filter(({ type }) => ["datetime", "number"].includes(type)),
  );
  const time = select(plan, "time", [[undefined, ""], ...times], { onchange: drawKeys });
  const horizon = numberInput(plan, "horizon", { min: 1 });
  const fields = h(
    "fieldset.stack",
    { disabled: plan.atRandom },
    field(
      FIELDS["validation.time"],
      time,
      "Scores come only from rows later than those trained on.",
    ),
    keys,
    field(FIELDS.horizon, horizon, ["How far ahead you will predict. ", step]),
  );
  let found = null;

  function keyField(position) {
    const chosen = { name: plan.groups[position] };
    function onchange() {
      // Naming a group ends the search, so a time that was found must now be named too.
      if (!plan.groups.length && !plan.time && found?.time) {
        plan.time = found.time;
        time.selectedIndex = 1 + times.findIndex(([name]) => name === found.time);
      }
      const names = plan.groups.toSpliced(position, 1, chosen.name);
      plan.groups = [...new Set(names)].filter((name) => name !== undefined);
      drawKeys();
      keys.querySelectorAll("select")[Math.min(position, plan.groups.length)].focus();
    }
    const blank = [undefined, position ? "None" : "Automatic"];
    return field(
      position ? `And column ${position + 1}` : FIELDS["validation.group"],
      select(chosen, "name", [blank, ...choices(dataset.columns)], { onchange }),
      !position && "What rows share, such as a shop or a customer.",
    );
  }

  function drawKeys() {
    time.options[0].text = plan.groups.length ? "None" : "Automatic";
    const length = Math.min(plan.groups.length + 1, MOST_KEYS);
    fill(
      keys,
      Array.from({ length }, (_, position) => keyField(position)),
    );
  }

  function show(structure) {
    found = structure;
    horizon.placeholder = structure?.horizon ?? "Automatic";
    fill(step, structure?.step && `A step is ${structure.step}.`);
    fill(summary, structure && inWords(structure));
  }

  const atRandom = checkbox(FIELDS["validation.kind"], plan.atRandom, (isOn) => {
    fields.disabled = plan.atRandom = isOn;
  });
  const section = folded("Time and groups", () => [fields, atRandom]);
  section.open = Boolean(plan.time || plan.groups.length || plan.horizon || plan.atRandom);
  drawKeys();
  show(null);
  return { show, element: [summary, section] };
}

function inWords({ time, series, group, step, horizon }) {
  const listed = (names) => names.map((name, i) => [i > 0 && " and ", named(name)]);
  return [
    time && [named(time), " orders the rows in time. "],
    series.length > 0 && ["There is a series for each ", listed(series), ". "],
    group.length > 0 && ["Rows are grouped by ", listed(group), ". "],
    time && `It will be tested ${steps(horizon, step)} ahead.`,
  ];
}
