// Views build elements with h, and morph lays each new view over the last.
// No string is ever read as markup.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

const shapes = new Set(["svg", "g", "line", "rect", "circle", "text", "title"]);
const handlers = ["onclick", "oninput", "onsubmit"];

/** Characters that show as nothing, pass for a space, or reorder their neighbours. */
export const invisible = /((?:(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]){1,4})/u;

/**
 * Makes an element from a name with classes, such as "td.quiet".
 * @param {string} name
 * @param {Attributes} attributes
 * @param {Children} children
 */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = shapes.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, key, value);
    else if (value !== undefined && value !== false) element.setAttribute(key, String(value));
  }
  element.classList.add(...classes);
  append(element, children);
  return element;
}

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) child.forEach((each) => append(parent, each));
  else if (child instanceof Node) parent.append(child);
  else if (child || child === 0) {
    String(child).split(invisible).forEach((part, i) => part && parent.append(i % 2 ? spelt(part) : part));
  }
}

/** @param {string} characters */
function spelt(characters) {
  const codes = [...characters].map((c) => "U+" + c.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0"));
  return h("mark", { title: "An invisible character" }, codes.join(" "));
}

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;

/**
 * Makes the children of live match those of next. A node that stays keeps its focus,
 * selection and typed text; one with a data-key never turns into another.
 * @param {Element} live @param {Element} next
 */
export function morph(live, next) {
  const spare = Map.groupBy([...live.childNodes].reverse(), identity);
  const nodes = [...next.childNodes].map((node) => {
    const old = spare.get(identity(node))?.pop();
    if (old instanceof Element && node instanceof Element) update(old, node);
    else if (old && old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    return old ?? node;
  });
  spare.forEach((unused) => unused.forEach((node) => node.remove()));
  let at = live.firstChild;
  for (const node of nodes) {
    if (node === at) at = at.nextSibling;
    else live.insertBefore(node, at);
  }
}

/** @param {Element} live @param {Element} next */
function update(live, next) {
  for (const name of live.getAttributeNames()) if (!next.hasAttribute(name)) live.removeAttribute(name);
  for (const { name, value } of next.attributes) if (live.getAttribute(name) !== value) live.setAttribute(name, value);
  for (const name of handlers) Reflect.set(live, name, Reflect.get(next, name));
  morph(live, next);
}

/** Returns what is typed in the fields of the form or section that an event came from. @param {Event} event */
export function typed(event) {
  const scope = /** @type {Element} */ (event.target).closest("form, section");
  const fields = /** @type {HTMLInputElement[]} */ ([...(scope?.querySelectorAll("input, textarea") ?? [])]);
  return Object.fromEntries(fields.map((field) => [field.name, field.value]));
}
