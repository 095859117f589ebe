import { h } from "./dom.js";
import { empty, runTable } from "./parts.js";
import { requestCards } from "./request.js";

/** @param {Api.Inbox} inbox */
export function inboxView({ requests, more, stopped, problems }) {
  return [
    h("div.heading", {}, h("h1", { tabindex: -1 }, "Inbox"), requests.length > 0 && h("p.quiet", {}, "Each decision is signed with your key, and the run then goes on.")),
    requestCards(requests, true),
    requests.length === 0 && empty("Nothing is waiting for you", ["Approvals, questions and effects in doubt come here. ", h("a", { href: "#/runs" }, "See all runs")]),
    more && h("p.quiet", {}, "More requests will appear as you settle these."),
    problems.map((problem) => h("p.caution", {}, problem)),
    stopped.length > 0 && h("section.stack", { "data-key": "stopped" }, h("h2", {}, "Latest runs that stopped short"), runTable(stopped)),
  ];
}
