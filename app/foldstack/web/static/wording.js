// The service words its advice for programs. Here it is reworded to name the screen's controls.

import { answerLabel, FIELDS, METRICS, TASKS } from "./words.js";

const control = (name) => `“${FIELDS[name]}”`;
const anyOf = (names) => names.join("|").replaceAll(".", "\\.");
const FIELD = anyOf(Object.keys(FIELDS));
const METRIC = anyOf(Object.keys(METRICS));

// A field in single quotes looks like a column, so it is known only by the words around it.
const PHRASES = [
  [/; GET \/\w+ lists them/, ""],
  [" with force=true", ""],
  [/ with `types`( when the file is read)?/, ""],
  ["correct `types`", "choose another type"],
  ["list the column in `categorical`, or ", ""],
  ["cannot be in `categorical`", "cannot be taken as a category"],
  ["make it a datetime", "make it a date"],
  ["no `dayfirst`", "no choice"],
  ["set `dayfirst` to true or false", "say which"],
  [/set `decimal` to '\.' or ',' to say/, "say"],
  [
    /set `(dayfirst|header)` to (true|false)/,
    (_, name, value) => `set ${control(name)} to “${answerLabel(name, value === "true")}”`,
  ],
  [new RegExp(`(?<=^| )\`(${FIELD})\``, "g"), (_, name) => control(name)],
  ["list it in 'ignore'", "untick it"],
  ["It is listed in 'ignore'.", "It was unticked."],
  ["leave out 'validation'", `untick ${control("validation.kind")}`],
  ["name it in validation.time", `choose it under ${control("validation.time")}`],
  [/, lower 'threshold'.*?, or train/, `, or train with ${control("costs")} or`],
  [/set task to '(\w+)'/, (_, task) => `set ${control("task")} to “${TASKS[task]}”`],
  [", or leave the monotone columns out of its 'features'", ""],
  [/combine the new rows .* \(POST \/datasets\/combine\)/, `tick ${control("dataset_ids")}`],
  [
    /(?<=the right one )in '(\w+_column)'/,
    (_, name) => `under ${control(name)}, and drop it again`,
  ],
  ["cannot be the 'actual' value", "cannot be an outcome"],
  ["its time_limit", "its time limit"],
  ["set a time_limit", `set ${control("time_limit")}`],
  ["A 'horizon' of", "A horizon of"],
  [/(?<=give |out of |promise )'(horizon|monotone)'/, (_, name) => control(name)],
  [
    new RegExp(`^'(${FIELD})'(?= (needs|names|cannot be|is not valid|is required))`),
    (_, name) => control(name),
  ],
  [
    new RegExp(`(?<=metric |scores \\S+ on )('?)(${METRIC})\\b\\1`, "g"),
    (_, _quote, name) => METRICS[name].label,
  ],
];

export function inScreenWords(message) {
  return PHRASES.reduce((text, [phrase, words]) => text.replace(phrase, words), message);
}
