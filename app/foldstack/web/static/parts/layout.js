// The pieces that pages are laid out with.

import { fill, h } from "../dom.js";

const LONGEST_UNCUT = 60;

/** Keeps a user's name or value from reordering the text around it. */
export function named(value) {
  return h("bdi.named", String(value));
}

/** In a narrow place, a very long text is cut short until a tap or Tab gives it the focus. */
export function clipped(value) {
  const text = String(value);
  return h("bdi.clipped", { tabindex: text.length > LONGEST_UNCUT && 0 }, text);
}

export function heading(title, facts, ...actions) {
  return h(
    "header.heading",
    h(
      "div",
      h("h1", title),
      h(
        "p.facts",
        facts.map((fact) => h("span", fact)),
      ),
    ),
    h("div.actions", actions),
  );
}

export function card(title, caption, ...body) {
  return h("section.card", h("h2", title), caption && h("p.caption", caption), body);
}

export function badge(kind, text) {
  return h(`span.badge.${kind}`, text);
}

/** `entries` are `[label, value]`. */
export function figures(entries) {
  return h(
    "dl.figures",
    entries.map(([label, value]) => h("div", h("dt", label), h("dd", value))),
  );
}

/** `columns` are `{title, cell(item), kind}`; the kind is a class such as `numeric`. */
export function table(columns, items, first = Infinity) {
  const row = (item) =>
    h(
      "tr",
      columns.map(({ cell, kind }) => h("td", { class: kind }, cell(item))),
    );
  const titles = columns.map(({ title, kind }) => h("th", { class: kind, scope: "col" }, title));
  const body = h("tbody");
  const more = gradually(body, items, row, first);
  return [h("div.scrolls", h("table", h("thead", h("tr", titles)), body)), more];
}

/** Puts the first items into `list`, and returns a button that adds more, if there are more. */
export function gradually(list, items, render, first) {
  const STEP = 200;
  let shown = 0;
  const button = h("button.quiet.more", { type: "button", onclick: () => add(STEP) });
  function add(count) {
    list.append(...items.slice(shown, (shown += count)).map(render));
    const left = items.length - shown;
    button.hidden = left <= 0;
    button.textContent = left > STEP ? `Show ${STEP} more of ${left}` : `Show ${left} more`;
  }
  add(items.length <= first + 2 ? items.length : first);
  return !button.hidden && button;
}

/** Makes a section whose contents are built when it is first opened. */
export function folded(summary, contents) {
  const body = h("div.folded");
  const ontoggle = () => body.hasChildNodes() || fill(body, contents());
  return h("details", { ontoggle }, h("summary", summary), body);
}
