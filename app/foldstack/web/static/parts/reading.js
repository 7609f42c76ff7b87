// The reader's options, as a form that settles what the service could not.

import { h } from "../dom.js";
import { choicesOf, TYPES } from "../words.js";
import { field, select, suggesting, textInput } from "./fields.js";
import { attempt } from "./messages.js";

const JUDGED = [null, "As the file suggests"];
const CHOICES = {
  dayfirst: [
    "Dates",
    [
      [true, "Day first: 31/01/2024"],
      [false, "Month first: 01/31/2024"],
    ],
  ],
  decimal: [
    "Decimal mark",
    [
      [".", "Point: 1,234.5"],
      [",", "Comma: 1.234,5"],
    ],
  ],
  header: [
    "First row",
    [
      [true, "Column names"],
      [false, "Data"],
    ],
  ],
};
const ENCODINGS = ["utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "gb18030", "shift_jis"];

/** Whether the service's message offers one of these options as the fix. */
export function offersOption(message) {
  return ["sheet", "encoding", "types", ...Object.keys(CHOICES)].some((name) =>
    offers(message, name),
  );
}

/** A button for each answer, where the message asks a question that has only two. */
export function quickAnswers(message, options, apply) {
  const name = Object.keys(CHOICES).find((each) => message.includes(`set \`${each}\``));
  const button = ([value, label]) =>
    h(
      "button.primary",
      { type: "button", onclick: () => apply({ ...options, [name]: value }) },
      label,
    );
  return name && h("div.actions", CHOICES[name][1].map(button));
}

/** `message` is what the service last said. The names that it quotes are offered as values. */
export function readingForm(message, options, apply) {
  const state = { ...options };
  const correction = { type: "category" };
  const failure = h("div");
  const onsubmit = attempt(failure, () => {
    const corrected = correction.column && { [correction.column]: correction.type };
    const types = corrected ? { ...state.types, ...corrected } : state.types;
    return apply({ ...state, sheet: state.sheet ?? null, encoding: state.encoding ?? null, types });
  });
  const quoted = (name) => {
    const lines = message.split("\n").filter((line) => offers(line, name));
    return Array.from(lines.join().matchAll(/(?<= )'(.+?)'(?=[ ,;.)])/g), (match) => match[1]);
  };
  correction.column = quoted("types")[0];

  return h(
    "form.stack",
    { onsubmit },
    h(
      "div.fields",
      correction.column && [
        field("Column", textInput(correction, "column")),
        field("Its type", select(correction, "type", choicesOf(TYPES))),
      ],
      field(
        "Sheet",
        suggesting(textInput(state, "sheet", { placeholder: "Name or number" }), quoted("sheet")),
      ),
      Object.entries(CHOICES).map(([name, [label, choices]]) =>
        field(label, select(state, name, [JUDGED, ...choices])),
      ),
      field(
        "Encoding",
        suggesting(textInput(state, "encoding", { placeholder: JUDGED[1] }), ENCODINGS),
      ),
    ),
    failure,
    h("div.actions", h("button", "Read it again")),
  );
}

/** The options as a query spells them. */
export function asQuery({ types, ...rest }) {
  return { ...rest, types: types && JSON.stringify(types) };
}

function offers(message, name) {
  return message.includes(`\`${name}\``);
}
