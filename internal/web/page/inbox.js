import { get, runPath } from "./api.js";
import { remedy } from "./controls.js";
import { h } from "./dom.js";
import { count, whole } from "./format.js";
import { badge, empty, pager, runTable, table, when } from "./parts.js";
import { place, toRequests, toRun } from "./place.js";
import { requestCards } from "./request.js";

/** The inbox has a few requests of each run, so that no run hides another. */
export const inboxQuery = { limit: 20, per_run: 3 };

/** @param {Api.FullInbox} inbox */
export function inboxView({ requests, waiting, stopped, problems }) {
  const listed = Map.groupBy(requests, (q) => q.run);
  const withMore = waiting.filter((run) => run.requests > (listed.get(run.id)?.length ?? 0));
  return [
    h("div.heading", {}, h("h1", { tabindex: -1 }, "Inbox"), requests.length > 0 && h("p.quiet", {}, "Each decision is signed with your key, and the run then goes on.")),
    requestCards(requests, true, (id) => waiting.find((run) => run.id === id)?.state === "exhausted"),
    requests.length === 0 && empty("Nothing is waiting for you", ["Approvals, questions and effects in doubt come here. ", h("a", { href: "#/runs" }, "See all runs")]),
    withMore.length > 0 && h("section.stack", { "data-key": "more" }, h("h2", {}, "More requests"), table(["Run", "Requests.number"], withMore.map(waitingRow))),
    problems.map((problem) => h("p.caution", {}, problem)),
    stopped.length > 0 && h("section.stack", { "data-key": "stopped" }, h("h2", {}, "Latest runs that stopped short"), runTable(stopped)),
  ];
}

/** @param {Api.WaitingRun} run */
const waitingRow = (run) =>
  h("tr.linked", { "data-key": run.id },
    h("td.main", {}, h("a", { href: toRequests(run.id) }, run.title || run.id), h("p.quiet", {}, h("code", {}, run.id), " · ", when(run.created))),
    h("td.number.accent", {}, run.requests === 1 ? "See it" : `See all ${whole(run.requests)}`));

/** Shows the open requests of one run, or the one that the address names. A notification leads here. @param {string} id */
export async function requestsView(id) {
  const { id: named, from = 0 } = place().query;
  /** @type {[Api.Overview, Api.Page<Api.OpenRequest>]} */
  const [overview, page] = await Promise.all([get(runPath(id) + "/overview"), get(runPath(id) + "/requests", { id: named, from })]);
  const others = overview.counts.requests - page.total;
  return [
    h("div.title", {},
      h("nav.quiet", { "aria-label": "Parents" }, h("a", { href: "#/" }, "Inbox"), " / ", id),
      h("div.heading", {}, h("h1", { tabindex: -1 }, overview.title || id)),
      h("p.facts", {},
        badge(overview.state, overview.cause),
        others > 0 && h("a", { href: toRequests(id) }, count(others, "other request")),
        h("a", { href: toRun(id) }, "See the run"))),
    requestCards(page.items, false),
    page.total === 0 && empty(named ? `Request ${named} is not open` : "No request of this run is open", ["The run’s ", h("a", { href: toRun(id, { tab: "history" }) }, "history"), " has each decision."]),
    pager(page, true),
    overview.state === "exhausted" && remedy({ id, ...overview }),
  ];
}
