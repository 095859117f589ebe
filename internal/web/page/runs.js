import { get } from "./api.js";
import { h } from "./dom.js";
import { words } from "./format.js";
import { empty, pager, runTable, tabs } from "./parts.js";
import { here, place, redraw } from "./place.js";

const states = ["needs_human", "running", "sleeping", "interrupted", "exhausted", "failed", "cancelled", "succeeded"];

export async function runsView() {
  const { state, q, from } = place().query;
  /** @type {Api.Runs} */
  const runs = await get("runs", { state, q, from });
  const all = Object.values(runs.states).reduce((sum, n) => sum + n, 0);
  const filters = [undefined, ...states.filter((s) => runs.states[s] || s === state)].map((s) => ({
    label: words(s ?? "all"), count: s ? runs.states[s] : all, href: here({ state: s, from: undefined }), current: s === state,
  }));
  return [
    h("div.heading", {},
      h("h1", { tabindex: -1 }, "Runs"),
      h("input", { type: "search", value: q, placeholder: "Search tasks, ids and folders", "aria-label": "Search runs", oninput: find })),
    tabs("States", filters),
    runs.total > 0 ? runTable(runs.items.toReversed())
      : q || state ? empty("No run matches")
      : empty("No runs yet", ["Try ", h("code", {}, "lapwing demo"), " in a terminal, and watch it appear here."]),
    pager(runs),
  ];
}

/** @param {Event} event */
function find(event) {
  history.replaceState(null, "", here({ q: /** @type {HTMLInputElement} */ (event.target).value, from: undefined }));
  redraw();
}
