// Views build elements with h, and morph lays each new view over the last.
// No string is ever read as markup.
import { count } from "./format.js";

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

const shapes = new Set(["svg", "g", "line", "rect", "circle", "text", "title"]);
const handlers = ["onclick", "oninput", "onsubmit"];

/** Characters that show as nothing, pass for a space, or reorder their neighbours. */
const invisible = /((?:(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]){1,4})/u;

/** Where such characters are ordinary writing, and show in how their neighbours are drawn. */
const ordinary = [
  String.raw`(?=\p{Emoji}\P{ASCII})\p{RGI_Emoji}`, // only the sequences that Unicode lists, so none can carry a message
  String.raw`[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]\u3000`,
  String.raw`(?=\p{L})\p{scx=Arabic}\u200c(?=\p{scx=Arabic})`,
];
const ordinaryOrInvisible = new RegExp([...ordinary, invisible.source].join("|"), "gv");

/** Whether h would spell out any of a text. @param {string} text */
export const hasInvisible = (text) => invisible.test(text) && [...text.replaceAll("\r\n", "\n").matchAll(ordinaryOrInvisible)].some((match) => match[1]);

/** What is to go in each fixed element that is still empty. @type {WeakMap<Element, () => Child>} */
const builders = new WeakMap();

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
  else if (child || child === 0) appendText(parent, String(child).replaceAll("\r\n", "\n"));
}

/** @param {Element} parent @param {string} text */
function appendText(parent, text) {
  let done = 0;
  for (const { 1: hidden, index } of invisible.test(text) ? text.matchAll(ordinaryOrInvisible) : []) {
    if (!hidden) continue;
    if (index > done) parent.append(text.slice(done, index));
    parent.append(spelt(hidden));
    done = index + hidden.length;
  }
  if (done < text.length) parent.append(text.slice(done));
}

/** @param {string} characters */
function spelt(characters) {
  const codes = [...characters].map((c) => "U+" + c.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0"));
  return h("mark", { title: "An invisible character" }, codes.join(" "));
}

/** Lets a line break between the parts of a path, a test's name or a JSON object. @param {string} text */
export const breakable = (text) => text.split(/(?<=\/|::)|(?<=,)(?=")/).map((part, i) => [i > 0 && h("wbr"), part]);

/**
 * Makes an element whose content is built once, when it reaches the page, and is then left alone
 * for as long as its key stays. It suits what is large, or what the reader unfolds.
 * @param {string} name @param {string} key @param {() => Child} build
 */
export function fixed(name, key, build) {
  const element = h(name, { "data-key": key, "data-fixed": true });
  builders.set(element, build);
  return element;
}

/** Fills the fixed elements of a tree that is new to the page. @param {Element} tree */
function build(tree) {
  for (const element of [tree, ...tree.querySelectorAll("[data-fixed]")]) {
    const builder = builders.get(element);
    if (!builder) continue;
    builders.delete(element);
    append(element, builder());
    [...element.children].forEach(build);
  }
}

/**
 * Draws the first few items, and a button that draws more. It belongs inside a fixed element.
 * @template T @param {T[]} items @param {number} step @param {string} noun @param {(item: T) => Child} draw
 * @returns {Child}
 */
export function inSteps(items, step, noun, draw) {
  const left = items.length - step;
  return [items.slice(0, step).map(draw), left > 0 && more(count(left, noun), () => inSteps(items.slice(step), Math.min(2 * step, 2000), noun, draw))];
}

/** Is as inSteps, for the characters of a text. @param {string} text @param {number} step @returns {Child} */
export function longText(text, step) {
  if (text.length <= step) return text;
  const lineEnd = text.lastIndexOf("\n", step) + 1;
  const splitsPair = (text.codePointAt(step - 1) ?? 0) > 0xffff;
  const end = lineEnd > step / 2 ? lineEnd : step + Number(splitsPair);
  return [text.slice(0, end), more(count(text.length - end, "character"), () => longText(text.slice(end), Math.min(16 * step, 100_000)))];
}

/**
 * Shows the first screen of a text, with a way to the rest.
 * @param {string} text @param {string} [style] a class
 */
export function folded(text, style) {
  const firstScreen = text.split("\n", 41).slice(0, 40).join("\n").length + 1;
  return fixed(style ? "pre." + style : "pre", fingerprint(text), () => longText(text, Math.min(Math.max(firstScreen, 200), 4000)));
}

/** Tells a text from the one that was in its place before, without keeping all of it in an attribute. @param {string} text */
function fingerprint(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
  return `${text.length} ${hash}`;
}

/** @param {string} left @param {() => Child} draw */
function more(left, draw) {
  const button = h("button.more", { type: "button", onclick }, `Show more (${left} left)`);
  function onclick() {
    const drawn = h("div", {}, draw());
    build(drawn);
    button.replaceWith(...drawn.childNodes);
  }
  return button;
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
    else if (!old && node instanceof Element) build(node);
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
  if (next.hasAttribute("data-fixed")) return;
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
