import { get, runPath } from "./api.js";
import { callsTab, childrenTab, denialsTab, historyTab } from "./calls.js";
import { controls, remedy } from "./controls.js";
import { h } from "./dom.js";
import { clock, compact, dollars, whole, words } from "./format.js";
import { lapsTab } from "./laps.js";
import { badge, empty, quoted, table, tabs, when } from "./parts.js";
import { place, toRun } from "./place.js";
import { requestCards } from "./request.js";

/** @typedef {Api.Overview & {id: string}} Run */

/** @param {string} id */
export async function runView(id) {
  const path = runPath(id);
  /** @type {[Api.Overview, Api.Page<Api.Request>]} */
  const [overview, requests] = await Promise.all([get(path + "/overview"), get(path + "/requests", { from: 0, limit: 20 })]);
  const run = { id, ...overview };
  const { effects, denials, children, calls } = run.counts;
  const parts = [
    { name: "laps", shown: run.laps.length > 0, view: lapsTab },
    { name: "summary", shown: run.laps.length === 0, view: summaryTab },
    { name: "children", count: children, shown: children > 0, view: childrenTab },
    { name: "effects", count: effects, shown: true, view: () => callsTab(run, "effects") },
    { name: "denials", count: denials, shown: true, view: denialsTab },
    { name: "calls", count: calls, shown: true, view: () => callsTab(run, "calls") },
    { name: "history", shown: true, view: historyTab },
  ].filter((part) => part.shown);
  const delegates = children > 0 && (run.laps.length === 1 || run.flow === "do"); // the laps are its children's
  const open = parts.find((part) => part.name === place().query.tab) ?? parts[delegates ? 1 : 0];
  const body = await open.view(run);
  return [
    heading(run),
    run.dry_run && h("p.caution", {}, "This is a dry run, and has no effects. ", h("code", {}, "lapwing show " + id), " lists those that it would have had."),
    meters(run),
    remedy(run),
    requestCards(requests.items, false),
    requests.total > requests.items.length && h("p.quiet", {}, `${whole(requests.total - requests.items.length)} more requests will appear as you settle these.`),
    tabs("Parts of the run", parts.map((part) => ({ label: words(part.name), count: part.count, href: toRun(id, { tab: part.name }), current: part === open }))),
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

/** @param {Run} run */
const meters = (run) =>
  h("dl.card.meters", { "data-key": "meters" }, run.budget.map((m) => {
    /** @param {string} amount */
    const grouped = (amount) => (/^\d+$/.test(amount) ? whole(Number(amount)) : amount);
    return h("div", { "data-key": m.name, class: m.name === run.cause && "bad" },
      h("dt", {}, words(m.name)),
      h("dd", {}, h("strong", {}, grouped(m.used)), m.max && [" of ", grouped(m.max), h("progress", { value: m.share.toFixed(3), "aria-label": `Share of ${m.name} used` })]));
  }));

/** @param {Run} run */
async function summaryTab(run) {
  const rows = run.tools.map((t) => h("tr", { "data-key": t.tool },
    h("td.main", {}, h("code", {}, t.tool)),
    h("td.number", {}, whole(t.calls)),
    h("td.number", { class: t.failed > 0 && "bad" }, t.failed ? whole(t.failed) : "–"),
    h("td.number", {}, t.tokens ? compact(t.tokens) : "–"),
    h("td.number", {}, t.cost_usd ? dollars(t.cost_usd) : "–")));
  return [
    rows.length ? table(["Tool", "Calls.number", "Failed.number", "Tokens.number", "Cost.number"], rows) : empty("No call has finished yet"),
    quoted(["do", "agent"].includes(run.flow) ? "Output, which may be an agent’s own unchecked words" : "Output", run.output_text),
  ];
}
