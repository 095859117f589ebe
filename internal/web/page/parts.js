// The pieces that several views share.
import { h } from "./dom.js";
import { ago, clock, count, span, spend, whole, words } from "./format.js";
import { here, toRun } from "./place.js";

/** @typedef {import("./dom.js").Child} Child */

export const pageSize = 50;

/** @type {Record<string, string>} */
const tones = {
  succeeded: "good", done: "good", running: "live", begun: "live", failed: "bad", denied: "bad",
  needs_human: "warn", waiting: "warn", in_doubt: "warn", exhausted: "bad", interrupted: "warn",
};

/** @param {string} state @param {string | null} [cause] */
export const badge = (state, cause) =>
  h("span.state", { class: tones[state] }, words(state), cause && h("small", {}, cause.replaceAll("_", " ")));

/** @param {string} iso */
export const when = (iso) => h("time", { datetime: iso, title: clock(iso) }, ago(iso));

/** @param {string} title @param {Child} [hint] */
export const empty = (title, hint) => h("div.empty", {}, h("strong", {}, title), hint && h("p", {}, hint));

/**
 * A column is its heading, then classes after a dot: "Spend.number".
 * @param {string[]} columns @param {Child[]} rows
 */
export function table(columns, rows) {
  const heads = columns.map((column) => column.split(".")).map(([title, ...classes]) => h(["th", ...classes].join("."), { scope: "col" }, title));
  return h("div.card", {}, h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, rows)));
}

/** @param {string} name @param {{label: string, href: string, current: boolean, count?: number}[]} links */
export const tabs = (name, links) =>
  h("nav.tabs", { "aria-label": name }, links.map((link) =>
    h("a", { href: link.href, "data-key": link.label, "aria-current": link.current && "page" }, link.label, !!link.count && h("small", {}, whole(link.count)))));

/** Pages a list that shows its newest first, or with inOrder its oldest. @param {Api.Page<unknown>} page */
export function pager({ total, from, items }, inOrder = false) {
  if (items.length === total) return null;
  const end = from + items.length;
  /** @param {string} label @param {boolean} possible @param {number | undefined} to */
  const link = (label, possible, to) => h("a.button", { href: possible && here({ from: to, open: undefined, held: undefined }), "aria-disabled": !possible }, label);
  const back = Math.max(from - pageSize, 0);
  const links = inOrder
    ? [link("Previous", from > 0, back), link("Next", end < total, end)]
    : [link("Newest", end < total, undefined), link("Newer", end < total, end + pageSize < total ? end : undefined), link("Older", from > 0, back), link("Oldest", from > 0, 0)];
  return h("nav.pager", { "aria-label": "Pages" }, h("span", {}, `${whole(from + 1)}–${whole(end)} of ${whole(total)}`), links);
}

/** Lists runs; beneath a parent, as a tree. @param {Api.Listing[]} runs @param {string} [parent] */
export function runTable(runs, parent) {
  const rows = runs.map((run) => {
    const depth = parent ? run.id.slice(parent.length + 1).split("/").length - 1 : 0;
    const { steps, effects, seconds } = run.used;
    const laps = run.used.laps + (run.laps_beneath ?? 0);
    const work = laps ? count(laps, "lap") : effects ? count(effects, "effect") : count(steps, "step");
    const folder = run.workspace.split("/").pop(); // a worktree has its run's name
    return h("tr.linked", { "data-key": run.id },
      h("td.main", {}, h("div.branch", {}, Array.from({ length: depth }, () => h("i")), h("div", {},
        h("a", { href: toRun(run.id) }, run.title || run.id),
        h("p.quiet", {}, h("code", {}, run.id), " · ", run.flow, !parent && folder && folder !== run.id && " · " + folder),
        h("p.quiet.narrow", {}, when(run.created), " · ", spend(run.used) || work)))),
      h("td.fit", {}, badge(run.state, run.cause)),
      h("td.fit.wide", {}, work),
      h("td.number.wide", {}, span(seconds)),
      h("td.number.wide", {}, spend(run.used) || "–"),
      h("td.number.wide.quiet", {}, when(run.created)));
  });
  return table(["Run", "State", "Work.wide", "Time.number.wide", "Spend.number.wide", "Started.number.wide"], rows);
}
