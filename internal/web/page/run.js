import { get, runPath } from "./api.js";
import { callsTab, childrenTab, denialsTab, historyTab } from "./calls.js";
import { controls, remedy } from "./controls.js";
import { h } from "./dom.js";
import { clock, whole, words } from "./format.js";
import { lapsTab } from "./laps.js";
import { overviewTab } from "./overview.js";
import { badge, tabs, when } from "./parts.js";
import { place, toRun } from "./place.js";
import { requestCards } from "./request.js";

/** @typedef {Api.Overview & {id: string}} Run */

/** @param {string} id @returns {Promise<Api.Overview>} */
const overviewOf = (id) => get(runPath(id) + "/overview");

/** @param {string} id */
export async function runView(id) {
  const path = runPath(id);
  /** @type {[Api.Overview, Api.Page<Api.Request>]} */
  const [overview, requests] = await Promise.all([overviewOf(id), get(path + "/requests", { from: 0, limit: 20 })]);
  const run = { id, ...overview };
  const { effects, denials, children, calls } = run.counts;
  /** @type {Run} */
  const work = run.work ? { ...await overviewOf(run.work), id: run.work } : run;
  const parts = [
    { name: "overview", shown: true, view: () => overviewTab(run, work) },
    { name: "laps", label: work.counts.tasks && "Baseline", count: work.laps.length - 1, shown: work.laps.length > 0, view: () => lapsTab(work) },
    { name: "children", count: children, shown: children > 0, view: childrenTab },
    { name: "effects", count: effects, shown: true, view: () => callsTab(run, "effects") },
    { name: "denials", count: denials, shown: true, view: denialsTab },
    { name: "calls", count: calls, shown: true, view: () => callsTab(run, "calls") },
    { name: "history", shown: true, view: historyTab },
  ].filter((part) => part.shown);
  const { query } = place();
  const tab = query.tab ?? ((query.lap || query.part) && "laps");
  const open = parts.find((part) => part.name === tab) ?? parts[0];
  const body = await open.view(run);
  return [
    heading(run),
    run.dry_run && h("p.caution", {}, "This is a dry run, and has no effects."),
    meters(run),
    remedy(run),
    requestCards(requests.items, false),
    requests.total > requests.items.length && h("p.quiet", {}, `${whole(requests.total - requests.items.length)} more requests will appear as you settle these.`),
    tabs("Parts of the run", parts.map((part) => ({ label: part.label || words(part.name), count: part.count, href: toRun(id, { tab: part.name }), current: part === open }))),
    h("div.stack", { "data-key": open.name }, body),
  ];
}

/** @param {Run} run */
function heading(run) {
  const ids = run.id.split("/");
  const trail = ids.map((id, i) => [" / ", i === ids.length - 1 ? id : h("a", { href: toRun(ids.slice(0, i + 1).join("/")) }, id)]);
  return h("div.title", {},
    h("nav.quiet", { "aria-label": "Parents" }, h("a", { href: "#/runs" }, "Runs"), trail),
    h("div.heading", {}, h("h1", { tabindex: -1 }, run.title || run.id), controls(run)),
    h("p.facts", {},
      badge(run.state, run.cause),
      run.wake && h("span", {}, "wakes at ", clock(run.wake)),
      h("span", {}, run.flow, ", started ", when(run.created)),
      run.workspace && h("code", {}, run.workspace)));
}

/** A loop's work is counted in laps, and each task has laps of its own. @param {Run} run @param {Api.Meter} meter */
const saysNothing = (run, { name }) => name === "steps" && run.flow === "loop" || name === "laps" && !!run.counts.tasks;

/** @param {Run} run */
const meters = (run) =>
  h("dl.card.meters", { "data-key": "meters" }, run.budget.filter((m) => m.name === run.cause || !saysNothing(run, m)).map((m) => {
    /** @param {string} amount */
    const grouped = (amount) => (/^\d+$/.test(amount) ? whole(Number(amount)) : amount);
    return h("div", { "data-key": m.name, class: m.name === run.cause && "bad" },
      h("dt", {}, words(m.name)),
      h("dd", {}, h("strong", {}, grouped(m.used)), m.max && [" of ", grouped(m.max), h("progress", { value: m.share.toFixed(3), "aria-label": `Share of ${m.name} used` })]));
  }));
