// The reader's options: as a form, as a query and in words.

import { fill, h } from "../dom.js";
import { answerLabel, ANSWERS, FIELDS, TYPES } from "../words.js";
import { field, select, suggesting, textInput } from "./fields.js";
import { fixButtons, READING_FIXES } from "./fixes.js";
import { problem, retrying } from "./messages.js";

const JUDGED = [null, "As the file suggests"];
const ENCODINGS = ["utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "gb18030", "shift_jis"];

/** Another sheet is another table, so no earlier answer holds for it. */
export function withChanges(options, changes) {
  if ("sheet" in changes) return changes;
  return { ...options, ...changes, types: { ...options.types, ...changes.types } };
}

/** Makes a button for each fix of a warning or an error. `apply` gets the options to change. */
export function readingFixes(said, { missing = [] }, apply) {
  return fixButtons(said, READING_FIXES, (fix) =>
    apply(fix.missing ? { missing: [...missing, ...fix.missing] } : fix),
  );
}

/** Returns a function that tries `reread(changes)`, and puts a refusal and its fixes in `place`. */
export function asking(place, reread) {
  return async function ask(changes) {
    fill(place);
    try {
      await reread(changes);
      return true;
    } catch (error) {
      const fixes = readingFixes(error, changes, (fix) => ask(withChanges(changes, fix)));
      fill(
        place,
        problem(error.message),
        fixes,
        retrying(error, () => ask(changes)),
      );
      place.scrollIntoView({ block: "nearest" });
      return false;
    }
  };
}

/** `apply` gets only the options that were changed. `said` are the service's warnings or errors. */
export function readingForm(said, options, apply) {
  const first = { ...options, missing: options.missing?.join("; ") || undefined };
  const state = { ...first };
  const failure = h("div.stack");
  const ask = asking(failure, apply);
  function onsubmit(event) {
    event.preventDefault();
    const changed = Object.keys(state).filter(
      (name) => (state[name] ?? null) !== (first[name] ?? null),
    );
    const values = { ...state, missing: state.missing?.split(";") ?? [] };
    ask(Object.fromEntries(changed.map((name) => [name, values[name] ?? null])));
  }
  const sheets = said.flatMap(({ fixes = [] }) => fixes.flatMap((fix) => fix.sheet ?? []));
  const text = (name, placeholder, values) =>
    field(FIELDS[name], suggesting(textInput(state, name, { placeholder }), values));

  return h(
    "form.stack",
    { onsubmit },
    h(
      "div.fields",
      text("sheet", "Name or number", sheets),
      Object.entries(ANSWERS).map(([name, choices]) =>
        field(FIELDS[name], select(state, name, [JUDGED, ...choices])),
      ),
      text("encoding", JUDGED[1], ENCODINGS),
      text("missing", "Such as 9999; unknown", []),
    ),
    failure,
    h("div.actions", h("button", "Read it again")),
  );
}

/** Spells the options as a query. */
export function asQuery({ types = {}, ...rest }) {
  return { ...rest, types: Object.keys(types).length ? JSON.stringify(types) : null };
}

/** Describes what was set, which tells apart two readings of one file. */
export function readingInWords({ types, missing = [], ...options }) {
  const set = Object.entries(options).filter(([, value]) => value !== null);
  return [
    ...set.map(([name, value]) => `${FIELDS[name]} “${answerLabel(name, value) ?? value}”`),
    ...Object.entries(types).map(([name, type]) => `${name} as ${TYPES[type]}`),
    ...missing.map((value) => `${value} as missing`),
  ].join(", ");
}
