// The tabs of a run that are paged lists.
import { get, getOnce, runPath } from "./api.js";
import { breakable, h } from "./dom.js";
import { captioned } from "./evidence.js";
import { clock, span, words } from "./format.js";
import { badge, empty, pager, runTable, table } from "./parts.js";
import { place, toggleRow, toRun } from "./place.js";

/** @typedef {import("./run.js").Run} Run */

/** @template T @param {Run} run @param {string} list @returns {Promise<Api.Page<T>>} */
const pageOf = (run, list) => get(`${runPath(run.id)}/${list}`, { from: place().query.from });

/** Names the child run in which something happened. @param {Run} run @param {string} id */
const within = (run, id) => id !== run.id && [" in ", h("a", { href: toRun(id) }, id)];

/** @param {Run} run @param {"calls" | "effects"} list */
export async function callsTab(run, list) {
  /** @type {Api.Page<Api.Call>} */
  const page = await pageOf(run, list);
  if (page.total === 0) return list === "calls" ? empty("No calls yet") : empty("No effects", "An effect is a call to an outside tool that cannot be undone.");
  const rows = await Promise.all(page.items.toReversed().map(async (call) => {
    const key = `${call.run}:${call.first}`;
    const open = place().query.open === key;
    const name = list === "effects" ? call.tool : call.call.replace(/\/.*[0-9a-f]{24}.*/, ""); // a plan's names end in hashes
    const href = toggleRow(key, page.from);
    return [
      h("tr.linked", { "data-key": key },
        h("td.fit.quiet.wide", {}, clock(call.at)),
        h("td.fit.name", {}, h("a", { href, "aria-expanded": String(open) }, h("code", {}, name))),
        h("td.clip", {}, h("code", {}, breakable(call.args ?? ""))),
        h("td.clip.wide", { class: call.error && "bad" }, h("code", {}, call.error || call.result)),
        h("td.fit", {}, badge(call.state))),
      open && h("tr.opened", { "data-key": key + " opened" }, h("td", { colspan: 5 }, await particulars(run, call))),
    ];
  }));
  return [table(["Time.wide", list === "calls" ? "Call" : "Effect", "Arguments", "Receipt.wide", "State"], rows), pager(page)];
}

/** @type {Record<string, string>} */
const promises = { read: "a read", local: "inside the workspace", keyed: "exactly once, by key", lookup: "exactly once, by lookup" };

/** @param {Run} run @param {Api.Call} call */
async function particulars(run, call) {
  /** @type {Api.Entry[]} */
  const [first, last] = await Promise.all([call.first, call.last].map((seq) => getOnce(`${runPath(call.run)}/records/${seq}`, run.created)));
  const over = last.kind === "receipt";
  return h("div.stack", {},
    h("p.facts", {},
      h("span", {}, h("code", {}, call.tool), " as ", h("code", {}, call.call), within(run, call.run)),
      h("span", {}, clock(call.at), over && ", took " + span(call.seconds)),
      first.kind === "intent" && h("span", {}, promises[call.class ?? ""] ?? "at most once"),
      call.child && h("a", { href: toRun(call.child) }, "Open run ", call.child)),
    h("div.pair", {},
      first.kind !== "receipt" && captioned("Arguments", first.payload_text),
      captioned(over ? `Receipt, record ${call.last}` : "Latest fault", last.error || (over ? last.payload_text || "No result" : ""))));
}

/** @param {Run} run */
export async function denialsTab(run) {
  /** @type {Api.Page<Api.Denial>} */
  const page = await pageOf(run, "denials");
  if (page.total === 0) return empty("No rule has denied anything");
  const rows = page.items.toReversed().map((d) => h("tr.top", {},
    h("td.fit.quiet.wide", {}, clock(d.at)),
    h("td.main", {},
      d.detail ? h("strong", {}, d.sentence) : h("p", {}, breakable(d.sentence)), // without a detail, it has the particulars too
      d.detail && h("pre.bare", {}, d.detail),
      h("p.facts", {},
        h("span", {}, h("code", {}, /^lap\//.test(d.call) ? d.call : d.tool), within(run, d.run)),
        d.rule && h("span", {}, "rule ", h("code", {}, d.rule)),
        d.file && h("code", {}, d.file, !!d.line && `:${d.line}`))),
    h("td.fit", {}, d.ask ? h("span.state.warn", {}, "Ask first") : badge("denied"))));
  return [table(["Time.wide", "Rule", "Ruling"], rows), pager(page)];
}

/** @param {Run} run */
export async function historyTab(run) {
  /** @type {Api.Page<Api.Event>} */
  const page = await pageOf(run, "history");
  const rows = page.items.toReversed().map((event) => {
    const [state, cause] = event.what.split("/");
    return h("tr.top", { "data-key": event.seq },
      h("td.fit.quiet", {}, clock(event.at)),
      h("td.main", {}, event.kind === "state" ? badge(state, cause) : h("strong", {}, words(event.what)), event.detail && h("pre.bare", {}, event.detail)));
  });
  return [table(["Time", "What happened"], rows), pager(page)];
}

/** @param {Run} run */
export async function childrenTab(run) {
  /** @type {Api.Page<Api.Listing>} */
  const page = await get(runPath(run.id) + "/children", { from: place().query.from ?? 0 });
  return [runTable(page.items, run.id), pager(page, true)];
}
