// Cancel and resume.
import { act, actionButton, unsettle } from "./act.js";
import { post, runPath } from "./api.js";
import { h, typed } from "./dom.js";
import { asSentence, words } from "./format.js";

/** @typedef {import("./run.js").Run} Run */

/** The buttons that were drawn last, and for which run. */
let last = { id: "", buttons: "" };
/** @type {import("./act.js").Area} */
const area = {};

/** @param {Run} run */
export function controls(run) {
  const resumes = ["interrupted", "cancelled"].includes(run.state) || ["needs_human", "sleeping"].includes(run.state) && run.counts.requests === 0;
  const cancels = !run.parent && ["running", "sleeping", "interrupted", "needs_human"].includes(run.state);
  const buttons = `${cancels} ${resumes}`;
  if (last.id === run.id && last.buttons !== buttons) unsettle(area);
  last = { id: run.id, buttons };
  return h("div.buttons", {},
    cancels && actionButton(area, "Cancel run", { "data-key": "cancel" }, () => cancel(run)),
    resumes && !run.elsewhere && actionButton(area, run.paused ? "Run to its end" : "Resume", { class: "primary", "data-key": "resume" }, () => resume(run, {})));
}

/** Says why a run has stopped, and offers what it needs in order to go on. @param {Run} run */
export function remedy(run) {
  const failed = run.state === "failed";
  const stuck = failed || run.state === "exhausted";
  if (!stuck && (!run.detail || ["needs_human", "succeeded"].includes(run.state))) return null;
  const [, dimension, suggested] = run.next.join("\n").match(/--max-(\w+) (\S+)/) ?? [];
  /** @param {Event} event */
  const goOn = (event) => resume(run, { budget: typed(event), repair: failed });
  return h("section.card.remedy", { "data-key": `${run.state} ${dimension} ${suggested}`, class: stuck && "stuck" },
    h("pre.ask", {}, asSentence(run.detail || run.cause)),
    stuck && !run.elsewhere && h("form", {}, // Enter in its field clicks its button
      failed && h("p.quiet", {}, "A repair reads the spec or the plan again, as it is now, and makes the failed calls again."),
      dimension && h("label", {}, `New limit on ${dimension}, in all`, h("input", { name: dimension, value: suggested, required: true, size: 7 })),
      actionButton(area, failed ? "Repair and resume" : "Resume", { class: "primary" }, goOn)),
    run.elsewhere && !run.parent && h("p.quiet", {}, words(run.elsewhere), "."));
}

/** @param {Run} run */
const cancel = (run) => act(async () => {
  /** @type {Api.Standing} */
  const after = await post(runPath(run.id) + "/cancel", {});
  return after.state === "cancelled" ? `Run ${run.id} is cancelled. It can be resumed.` : `Run ${run.id} had ended already.`;
});

/** @param {Run} run @param {object} changes */
const resume = (run, changes) => act(async () => {
  /** @type {{resumed: boolean}} */
  const { resumed } = await post(runPath(run.id) + "/resume", changes);
  if (!resumed) throw new Error(`Run ${run.id} cannot go on yet: it ${run.state === "exhausted" ? "needs a larger limit" : "is still waiting"}.`);
  return `Run ${run.id} goes on, in a process of its own.`;
});
