// A list of effects as a table to search and to strike from. Only one page of its rows is ever built.
import { isSingle } from "./act.js";
import { fixed, h, inSteps, longText } from "./dom.js";
import { count, whole } from "./format.js";
import { totals } from "./sums.js";

/**
 * What the reader has struck out of a list, and which of its rows they are looking at.
 * Rows are known by their numbers, from 1.
 * @typedef {object} Selection
 * @property {Set<number>} struck
 * @property {string} query
 * @property {number[]} [onlyStruck] what was struck out when the reader asked to see only that
 * @property {number} from
 * @property {number[]} [found] the rows that match, until the query changes
 * @property {ReturnType<typeof totals>} [left] the totals, until a strike changes
 */

/** @param {Set<number>} [struck] @returns {Selection} */
export const newSelection = (struck = new Set()) => ({ struck, query: "", from: 0 });

const rowsAtOnce = 20;
const mostColumns = 6;
const longValue = 2000;

/** What is worked out once for each list. @type {WeakMap<Api.EffectRow[], ReturnType<typeof makeIndex>>} */
const indexes = new WeakMap();

/** @param {Api.EffectRow[]} effects */
const makeIndex = (effects) => ({
  columns: columnsOf(effects),
  all: totals(effects, new Set()),
  texts: effects.map((e) => [e.tool, ...e.args.flat(), e.note].join("\n").toLowerCase()),
});

/** Names a column for each argument, unless there are too many or they are of several tools. @param {Api.EffectRow[]} effects */
function columnsOf(effects) {
  const names = [...new Set(effects.flatMap((e) => e.args.map(([name]) => name)))];
  const oneTool = effects.every((e) => e.tool === effects[0].tool);
  return oneTool && names.length > 0 && names.length <= mostColumns && !names.includes("") ? names : undefined;
}

/** @param {Api.EffectTable} list @param {Selection} selection @param {() => void} refresh */
export function effectsView(list, selection, refresh) {
  return [
    list.effects.length > 0 ? signedView(list.effects, selection, refresh) : h("p", {}, "There are no effects on this list."),
    fixed("div.stack", "not signed", () => [
      list.guessed.length > 0 && [h("h2", {}, "Not on the list, since their arguments come from made-up results"), rowsView(list.guessed), h("p.quiet", {}, list.later?.replaceAll("`", ""))],
      list.denied.length > 0 && [h("h2", {}, "Denied"), rowsView(list.denied)],
      list.unknown.length > 0 && [h("h2", {}, "The preview could not know"), h("ul.quiet", {}, list.unknown.map((what) => h("li", {}, what)))],
    ]),
  ];
}

/** @param {Api.EffectRow[]} effects @param {Selection} selection @param {() => void} refresh */
function signedView(effects, selection, refresh) {
  const index = indexes.get(effects) ?? makeIndex(effects);
  indexes.set(effects, index);
  const { struck, query, from } = selection;
  const found = selection.found ??= search(index.texts, query, selection.onlyStruck);
  selection.left ??= struck.size > 0 ? totals(effects, struck) : index.all;

  /** @param {Partial<Selection>} changes */
  function change(changes) {
    Object.assign(selection, changes);
    refresh();
  }
  /** @param {number[]} numbers @param {boolean} out */
  function strike(numbers, out) {
    numbers.forEach((n) => (out ? struck.add(n) : struck.delete(n)));
    change({ left: undefined });
  }
  /** @param {Event} event */
  const oninput = (event) => change({ query: /** @type {HTMLInputElement} */ (event.target).value, found: undefined, from: 0 });
  const toggleOnlyStruck = () => change({ onlyStruck: selection.onlyStruck ? undefined : [...struck].sort((a, b) => a - b), found: undefined, from: 0 });

  const filtered = query.trim() !== "" || !!selection.onlyStruck;
  const allStruck = found.every((n) => struck.has(n));
  const severalTools = index.all.size > 1;
  const rows = found.slice(from, from + rowsAtOnce).map((n) => {
    const out = struck.has(n);
    const button = h("button", { "aria-label": `${out ? "Restore" : "Strike out"} effect ${n}`, onclick: (event) => isSingle(event) && strike([n], !out) }, out ? "Restore" : "Strike out");
    return h("tr", { "data-key": n, class: out && "struck" }, h("td.nth", {}, n), cells(effects[n - 1], index.columns, severalTools), h("td.strike", {}, button));
  });
  return h("div.stack", { "data-key": "signed" },
    h("h2", {}, "Effects to sign"),
    totalsView(index.all, selection.left),
    h("div.filters", {},
      h("input", { type: "search", placeholder: "Search effects", "aria-label": "Search effects", value: query, oninput }),
      filtered && found.length > 1 && h("button", { "data-key": "all", onclick: (event) => isSingle(event) && strike(found, !allStruck) }, `${allStruck ? "Restore" : "Strike out"} these ${whole(found.length)}`),
      h("button.only", { "data-key": "only", "aria-pressed": String(!!selection.onlyStruck), onclick: toggleOnlyStruck }, `Struck out: ${whole(struck.size)}`)),
    rows.length > 0 ? tableView([h("th.nth", {}, "#"), heads(index.columns, severalTools), h("th")], rows) : h("p.quiet", {}, "No effect matches."),
    (filtered || found.length > rowsAtOnce) && pages(from, found.length, filtered && effects.length, (to) => change({ from: to })));
}

/** Returns the rows that have every word of a query. "#12" is the row of that number, and no other. @param {string[]} texts @param {string} query @param {number[]} [among] */
export function search(texts, query, among = texts.map((_, i) => i + 1)) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return among.filter((n) => words.every((word) => (/^#\d+$/.test(word) ? word === "#" + n : texts[n - 1].includes(word))));
}

/** @param {ReturnType<typeof totals>} all @param {ReturnType<typeof totals>} left */
function totalsView(all, left) {
  // Each figure has the room for "of …" from the start, so that a strike moves no row from under a finger.
  /** @param {string} name @param {string} now @param {string} before */
  const figure = (name, now, before) => h("div", {}, h("dt", {}, name), h("dd", {}, h("strong", {}, now), h("span", { class: now === before && "same" }, " of " + before)));
  return h("div.totals", { role: "status" }, [...left].map(([tool, { effects, sums }]) => h("dl", {},
    figure(tool, whole(effects), whole(all.get(tool)?.effects ?? 0)),
    [...sums].map(([field, sum]) => figure("Sum of " + field, sum, all.get(tool)?.sums.get(field) ?? "")))));
}

/** @param {number} from @param {number} found @param {number | false} among how many there are in all, if some are hidden @param {(from: number) => void} go */
function pages(from, found, among, go) {
  const end = Math.min(from + rowsAtOnce, found);
  /** @param {string} label @param {boolean} possible @param {number} to */
  const button = (label, possible, to) => h("button", { "aria-disabled": !possible, onclick: () => possible && go(to) }, label);
  return h("nav.pager", { "aria-label": "Pages of effects" },
    h("span", {}, found > rowsAtOnce && `${whole(from + 1)}–${whole(end)} of `, whole(found), among && ` found in ${count(among, "effect")}. Approving also covers those that are hidden.`),
    found > rowsAtOnce && [button("Previous", from > 0, from - rowsAtOnce), button("Next", end < found, end)]);
}

/** Shows calls that are only to be read. It belongs inside a fixed element. @param {Api.EffectRow[]} effects */
export function rowsView(effects) {
  const columns = columnsOf(effects);
  const parts = Array.from({ length: Math.ceil(effects.length / rowsAtOnce) }, (_, i) => effects.slice(i * rowsAtOnce, (i + 1) * rowsAtOnce));
  return inSteps(parts, 1, "page", (part) => tableView(heads(columns, true), part.map((effect) => h("tr", {}, cells(effect, columns, true)))));
}

/** @param {import("./dom.js").Child} heads @param {HTMLElement[] | Element[]} rows */
const tableView = (heads, rows) => h("div.effects", {}, h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, rows)));

/** @param {string[] | undefined} columns @param {boolean} withTool */
const heads = (columns, withTool) => [withTool && "Tool", ...(columns ?? ["Arguments"])].map((name) => name && h("th", { scope: "col" }, name));

/** @param {Api.EffectRow} effect @param {string[] | undefined} columns @param {boolean} withTool */
function cells({ tool, args, note }, columns, withTool) {
  /** @param {[string, string]} argument */
  const argumentView = ([name, value]) => h("div.argument", {},
    name && h("span.quiet", { class: columns && "narrow" }, name),
    value.length > longValue ? fixed("code", name, () => longText(value, longValue)) : h("code", {}, value));
  const groups = columns?.map((column) => args.filter(([name]) => name === column)) ?? [args];
  return [
    withTool && h("td.tool", {}, h("code", {}, tool)),
    groups.map((group) => h("td", {}, h("div.arguments", {}, group.map(argumentView)), note && group === groups.at(-1) && h("p.warn", {}, note))),
  ];
}

/** Writes numbers as the server reads them: "3,7-9". @param {Set<number>} struck */
export function struckRanges(struck) {
  const firsts = [...struck].filter((n) => !struck.has(n - 1));
  return firsts.map((first) => {
    let last = first;
    while (struck.has(last + 1)) last++;
    return last > first ? `${first}-${last}` : first;
  }).join(",");
}
