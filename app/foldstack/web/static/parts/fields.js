// Form controls, each bound to one property of a plain object. Blank is `undefined`.

import { h } from "../dom.js";

export const TYPING_PAUSE_MS = 250;

export function field(label, control, hint) {
  return h("div.field", h("label", h("span", label), control), hint && h("small", hint));
}

export function textInput(state, name, attributes) {
  const oninput = ({ target }) => (state[name] = target.value || undefined);
  return h("input", { value: state[name], oninput, spellcheck: "false", ...attributes });
}

export function numberInput(state, name, attributes) {
  const oninput = ({ target }) => (state[name] = target.value ? target.valueAsNumber : undefined);
  return h("input", { type: "number", value: state[name], oninput, ...attributes });
}

/** `choices` are `[value, label]`. Values keep their type. */
export function select(state, name, choices, attributes) {
  const oninput = ({ target }) => (state[name] = choices[target.selectedIndex][0]);
  const option = ([value, label]) =>
    h("option", { selected: value === state[name] }, String(label));
  return h("select", { oninput, ...attributes }, choices.map(option));
}

export function checkbox(label, checked, onToggle) {
  const onchange = ({ target }) => onToggle(target.checked);
  return h("label.check", h("input", { type: "checkbox", checked, onchange }), h("span", label));
}

/**
 * Calls `show(await load(value))` for each new value, after a pause for typing, and one at a time.
 * An answer that is overtaken is dropped, and a failure gives null.
 */
export function following(load, show) {
  let [latest, timer, queue] = [undefined, null, Promise.resolve()];
  return (value) => {
    const asked = JSON.stringify(value);
    if (asked === latest) return;
    clearTimeout(timer);
    const run = async () => {
      if (asked !== latest) return;
      const answer = await load(value).catch(() => null);
      if (asked === latest) show(answer);
    };
    timer = setTimeout(() => (queue = queue.then(run)), latest === undefined ? 0 : TYPING_PAUSE_MS);
    latest = asked;
  };
}

let lists = 0;

/** Offers values for an input without limiting it to them. */
export function suggesting(input, values) {
  const id = `suggestions-${lists++}`;
  input.setAttribute("list", id);
  return [
    input,
    h(
      "datalist",
      { id },
      values.map((value) => h("option", { value: String(value) })),
    ),
  ];
}
