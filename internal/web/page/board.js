// A run's tasks, its merge queue, and the task that the address picks.
import { get, runPath } from "./api.js";
import { h } from "./dom.js";
import { withCode } from "./evidence.js";
import { asSentence, count, span, spend, words } from "./format.js";
import { here, place, toRun } from "./place.js";
import { steerBox } from "./steer.js";
import { activity, latestLine, transcriptView } from "./transcript.js";

/** @typedef {import("./run.js").Run} Run */

/** @type {Record<string, string>} */
const tones = {
  working: "live", queued: "live", "being judged": "live", landed: "good", done: "good",
  "waiting for a person": "warn", "sent back": "warn", "set aside": "bad",
};

/** Past this many tasks, those that have landed or have not begun are shown only on request. */
const tasksShown = 40;

/** @param {Run} run */
export async function boardView(run) {
  /** @type {Api.Tasks} */
  const { tasks, queue } = await get(runPath(run.id) + "/tasks");
  const { query } = place();
  /** @param {string[]} states */
  const counted = (...states) => tasks.filter((task) => states.includes(stateOf(run, task.state))).length;
  const tally = [
    `${counted("landed", "done")} of ${tasks.length} ${queue ? "landed" : "done"}`,
    ...["working", "stopped", "waiting for a person", "set aside"].map((state) => counted(state) > 0 && `${counted(state)} ${state}`),
    counted("queued", "being judged") > 0 && `${counted("queued", "being judged")} to land`,
    counted("waiting") > 0 && `${counted("waiting")} not begun`,
  ];
  const shown = tasks.filter((task, i) => i < tasksShown || query.tasks === "all" || String(task.number) === query.task || !["waiting", "landed", "done"].includes(task.state));
  const rows = await Promise.all(shown.map((task) => row(run, task, String(task.number) === query.task)));
  return h("section.card.board", { "data-key": "board" },
    h("header", {},
      h("h2", {}, "Tasks", h("small", {}, tally.filter(Boolean).join(" · "))),
      h("div.segments", { "aria-hidden": true }, tasks.map((task) => h("i", { class: tones[stateOf(run, task.state)] })))),
    h("ol", {}, rows),
    shown.length < tasks.length && h("p.rest", {}, h("a", { href: here({ tasks: "all" }) }, "Show all ", count(tasks.length, "task"))),
    queue && (run.state === "running" || queue.length > 0) && queueView(run, queue, tasks));
}

/** A task's records do not say that its whole run has stopped. @param {Run} run @param {string} state */
const stateOf = (run, state) => (!["running", "sleeping"].includes(run.state) && tones[state] === "live" ? "stopped" : state);

/** @param {Run} run @param {number[]} queue @param {Api.Task[]} tasks */
const queueView = (run, queue, tasks) =>
  h("footer.queue", {},
    h("strong", {}, "Merge queue"),
    queue.length === 0 && h("span.quiet", {}, "Empty. A task lands once the gate passes on it and the branch together."),
    queue.map((number) => {
      const judged = stateOf(run, tasks[number - 1].state) === "being judged";
      return h("a.tag", { href: toRun(tasks[number - 1].run ?? run.id), "data-key": number, class: judged && "live" }, `Task ${number}`, judged && ", being judged");
    }));

/** @param {Run} run @param {Api.Task} task @param {boolean} open */
async function row(run, task, open) {
  const state = stateOf(run, task.state);
  const underWay = !task.cause && !!task.run;
  const used = [task.laps > 0 && count(task.laps, "lap"), spend(task) || !task.doing && task.seconds > 0 && span(task.seconds)];
  const link = underWay ? { href: here({ task: open ? undefined : task.number }), "aria-expanded": String(open) } : { href: task.run && toRun(task.run) };
  return h("li", { "data-key": task.number },
    h("a.task", link,
      h("span.number.quiet", {}, task.number),
      h("strong", {}, task.title, task.run && [" ", h("code.quiet", { title: "Its run" }, task.run)]),
      h("span.state", { class: tones[state] }, state === "waiting" ? "Not begun" : words(state)),
      h("p.quiet.standing", {}, standing(task)),
      h("p.quiet.used", {}, used.filter(Boolean).join(" · ")),
      task.latest && !open && h("p.latest", {}, latestLine(task.latest))),
    open && underWay && task.run && await opened(run, task, task.run));
}

/** Says what a task is doing, or what decided it. @param {Api.Task} task */
function standing(task) {
  if (task.why) return withCode(asSentence(task.why.replace(`run ${task.run}: `, ""))); // its row names the run
  if (task.after) return `Waits for ${task.after.length > 1 ? "tasks" : "task"} ${task.after.join(", ")}`;
  if (task.cause) return [words(task.cause), task.commit && [" · ", h("code", {}, task.commit.slice(0, 12))]];
  return asSentence([task.doing && activity(task.doing), task.last?.decided && `lap ${task.last.n}: ${task.last.decided.words}`].filter(Boolean).join(" · "));
}

/** @param {Run} run @param {Api.Task} task @param {string} id of its loop */
async function opened(run, task, id) {
  const lap = task.doing?.lap ?? task.last?.n ?? 0;
  return h("div.stack.opened", {},
    lap > 0 && await transcriptView({ id, created: run.created }, lap, !!task.doing),
    steerBox(id, `Steer task ${task.number}`, run.steers.filter((steer) => steer.run === id)),
    h("p", {}, h("a", { href: toRun(id) }, "Open its run, ", id)));
}
