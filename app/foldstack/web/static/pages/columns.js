// A dataset's columns: what each holds, its type, and whether to learn from it.

import { fill, h } from "../dom.js";
import { NONE, number, percent } from "../format.js";
import { select, textInput } from "../parts/fields.js";
import { badge, card, clipped, table } from "../parts/layout.js";
import { asking } from "../parts/reading.js";
import { choicesOf, TYPES } from "../words.js";

const FIRST = 30;

export function columnsCard(dataset, plan, reread) {
  const [list, failure] = [h("div.columns"), h("div.stack")];
  const search = textInput(plan, "search", {
    type: "search",
    placeholder: "Find a column",
    "aria-label": "Find a column",
  });
  search.addEventListener("input", redraw);

  function use({ name }) {
    if (name === plan.target) return badge("running", "Target");
    function onchange({ target }) {
      const others = plan.ignore.filter((each) => each !== name);
      plan.ignore = target.checked ? others : [...others, name];
    }
    return h("input", {
      type: "checkbox",
      checked: !plan.ignore.includes(name),
      onchange,
      "aria-label": `Use ${name}`,
    });
  }

  // A new type may raise a question, such as a date's order.
  const correct = asking(failure, async (changes) => {
    list.ariaBusy = "true";
    try {
      await reread(changes);
    } catch (error) {
      list.ariaBusy = null;
      throw error;
    }
  });

  function type(column) {
    const chosen = { type: column.type };
    async function onchange({ target }) {
      plan.corrected = column.name;
      if (await correct({ types: { [column.name]: chosen.type } })) return;
      target.selectedIndex = Object.keys(TYPES).indexOf(column.type);
    }
    return select(chosen, "type", choicesOf(TYPES), {
      onchange,
      "aria-label": `Type of ${column.name}`,
    });
  }

  const columns = [
    { title: "Use", kind: "narrow", cell: use },
    { title: "Column", cell: (column) => h("b", clipped(column.name)) },
    { title: "Type", cell: type },
    { title: "Values", kind: "wide", cell: values },
    { title: "Distinct", kind: "numeric wide", cell: (column) => number(column.distinct) },
    {
      title: "Missing",
      kind: "numeric wide",
      cell: ({ missing }) => (missing ? percent(missing / dataset.rows, 1) : NONE),
    },
  ];

  function redraw() {
    const wanted = search.value.toLowerCase();
    const found = dataset.columns.filter(({ name }) => name.toLowerCase().includes(wanted));
    const shown = Math.max(FIRST, found.findIndex(({ name }) => name === plan.corrected) + 1);
    fill(
      list,
      found.length ? table(columns, found, shown) : h("p.caption", "No column has that name."),
    );
  }

  redraw();
  const caption = "Correct any type that is wrong. Untick what will not be known when you predict.";
  return {
    redraw,
    element: card("Columns", caption, dataset.columns.length > FIRST && search, failure, list),
  };
}

function values({ type, minimum, maximum, example }) {
  if (example === null) return NONE;
  if (minimum === null) return [h("small", "e.g. "), clipped(example)];
  const shown = (value) => (type === "number" ? number(value, 6) : String(value).split("T")[0]);
  return [shown(minimum), type === "boolean" ? " or " : " to ", shown(maximum)];
}
