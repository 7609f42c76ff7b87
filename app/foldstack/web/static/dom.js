// Building elements. A child that is not a node becomes text, so data is never parsed as markup.

/** `h("a.button", {href}, "Text")`. The attributes are optional; null and false are left out. */
export function h(selector, ...contents) {
  return build("http://www.w3.org/1999/xhtml", selector, contents);
}

export function svg(selector, ...contents) {
  return build("http://www.w3.org/2000/svg", selector, contents);
}

/** Replaces an element's children. */
export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) if (isGiven(child)) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

function build(namespace, selector, contents) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS(namespace, tag);
  const attributes = contents[0]?.constructor === Object ? contents.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (isGiven(value)) set(element, name, value);
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, contents);
}

function set(element, name, value) {
  if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  // The security policy forbids style attributes, but not this.
  else if (name.startsWith("--")) element.style.setProperty(name, value);
  else element.setAttribute(name, value === true ? "" : value);
}

function isGiven(value) {
  return value !== null && value !== undefined && value !== false;
}
