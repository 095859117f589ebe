// A run's first view: did it work, what proves that, and what should be read.
import { get, runPath } from "./api.js";
import { boardView } from "./board.js";
import { changesView, checkView, listsView, opinionView, withCode } from "./evidence.js";
import { folded, h } from "./dom.js";
import { asSentence, compact, dollars, whole, words } from "./format.js";
import { badge, empty, table } from "./parts.js";
import { toRun } from "./place.js";
import { steerBox, steerList } from "./steer.js";
import { activity, transcriptView } from "./transcript.js";

/** @typedef {import("./run.js").Run} Run */
/** @typedef {import("./dom.js").Child} Child */

/** @param {Run} run @param {Run} work the run that does its work: itself, unless it has a deputy */
export async function overviewTab(run, work) {
  const isLoop = work.flow === "loop";
  /** @type {[Api.Review, Child, Child]} */
  const [review, progress, changes] = await Promise.all([
    get(runPath(run.id) + "/review"),
    work.counts.tasks ? boardView(work) : atWork(work),
    isLoop && work.snapshot ? changesView(work, work.snapshot) : null,
  ]);
  const running = run.state === "running";
  return [
    outcome(run, review),
    !run.steerable && review.unseen_steers.length > 0 && panel(["Steering that came too late", h("small", {}, "the work was done without it")], steerList(run.id, review.unseen_steers)),
    progress,
    !running && review.red.length > 0 && panel(["What still fails", h("a", { href: toRun(run.id, { tab: "laps" }) }, "See the lap")], review.red.map(checkView)),
    run.steerable && steerBox(run.id, work.counts.tasks ? "Steer every task" : "Steer", run.steers),
    evidence(review, run),
    (review.reviews.length > 0 || review.words) && h("div.pair", { "data-key": "words" },
      opinions(review, work),
      review.words && panel(["The agent’s closing words", h("small", {}, "which nobody has checked")], folded(review.words, "prose"))),
    review.dry_run && panel("What it would have done", folded(review.dry_run)),
    review.effects.length > 0 && effects(review, run),
    !isLoop && run.output_text && panel(["Output", work.flow === "agent" && h("small", {}, "which nobody has checked")], folded(run.output_text)),
    changes && h("section.stack.changes", { "data-key": "changes" }, changes),
    !isLoop && tools(work),
  ];
}

/** @param {Child} title @param {Child} body */
const panel = (title, body) => h("section.card.panel", { "data-key": String([title].flat()[0]) }, h("h2", {}, title), body);

/** What each cause of success does and does not show. @type {Record<string, [string, string]>} */
const meanings = {
  verified: ["good", "The gate is green, and a test or a check fails without the change."],
  no_regression: ["warn", "The gate is green, but no test shows that the change works."],
  already_green: ["", "The gate was green without any work by an agent."],
};

/** A run that has stopped short is told of above the tabs, with what it needs. @param {Run} run @param {Api.Review} review */
function outcome(run, review) {
  const pull = review.pull_request && pullLink(review.pull_request);
  if (run.state !== "succeeded") return pull && h("p", {}, pull);
  const undone = review.effects.filter((group) => group.status !== "done").map((group) => `${whole(group.count)} ${group.status.replace("_", " ")}`);
  const [tone, meaning] = meanings[run.cause] ?? (undone.length ? ["warn", `Not every effect was done: ${undone.join(", ")}.`] : ["good", ""]);
  const commands = run.next.filter((command) => !command.startsWith("lapwing ")); // the page does the rest itself
  return h("section.card.outcome", { class: tone },
    h("div", {},
      h("h2", {}, words(run.cause)),
      meaning && h("p", {}, meaning),
      run.detail && h("p.quiet", {}, withCode(run.detail[0].toUpperCase() + run.detail.slice(1)))),
    pull || commands.map((command) => h("code.command", {}, command)));
}

/** The address came from a code host, so only a web address becomes a link. @param {string} address */
const pullLink = (address) =>
  /^https?:\/\//.test(address)
    ? h("a.button.primary", { href: address, title: address, target: "_blank", rel: "noopener noreferrer" }, "Pull request", address.match(/\/(\d+)$/)?.[0].replace("/", " #"))
    : h("code", {}, address);

/** Shows the lap under way, or all that the built-in agent has done. @param {Run} run */
async function atWork(run) {
  const live = run.state === "running";
  if (run.flow === "agent") return panel("Transcript", await transcriptView(run, 0, live));
  if (run.flow !== "loop" || !live) return null;
  const lap = run.doing?.lap ?? run.laps.at(-1)?.n ?? 0;
  const last = run.laps.findLast((each) => each.decided);
  return h("section.card.panel", { "data-key": "live" },
    h("h2", {},
      h("span.state.live", {}, activity(run.doing)),
      last?.decided && h("a.last", { href: toRun(run.id, { tab: "laps", lap: last.n }), class: last.decided.tone }, last.n ? `Lap ${last.n}: ` : "Before any work: ", last.decided.words)),
    lap > 0 && await transcriptView(run, lap, true));
}

/** @param {Api.Review} review @param {Run} run */
function evidence(review, run) {
  if (!review.tree) return null;
  const succeeded = run.state === "succeeded";
  const proof = review.evidence.filter((list) => list.supports);
  const doubts = review.evidence.filter((list) => !list.supports);
  if (run.state === "running") { // what has yet to be checked is no news
    const sofar = review.evidence.filter((list) => list.supports || list.alarming);
    return sofar.length > 0 && panel("Evidence so far", listsView(sofar));
  }
  const judged = h("small", {}, review.commit ? "commit " : "tree ", h("code", {}, (review.commit ?? review.tree).slice(0, 12)));
  return h("div.pair", { "data-key": "evidence" },
    panel([succeeded ? "What proves it" : "Evidence so far", judged], proof.length ? listsView(proof) : h("p.quiet", {}, "No test or check went from red to green.")),
    panel("What to look at", doubts.length ? listsView(doubts) : h("p.quiet", {}, "No test was changed, removed or skipped, and nothing was put back.")));
}

/** @param {Api.Review} review @param {Run} work */
function opinions({ reviews }, work) {
  if (reviews.length === 0) return null;
  return panel(["The reviewer’s words", h("small", {}, "another agent’s opinion")], reviews.map((opinion) =>
    opinionView(opinion, h("a", { href: toRun(opinion.run, { tab: "laps", lap: opinion.lap }) }, opinion.run === work.id ? "Lap " : [opinion.title || opinion.run, ", lap "], opinion.lap))));
}

/** @param {Api.Review} review @param {Run} run */
const effects = (review, run) =>
  panel(["Effects", run.counts.effects > 0 && h("a", { href: toRun(run.id, { tab: "effects" }) }, "See the receipts")], review.effects.map((group) =>
    h("div.account", { "data-key": group.status },
      h("p", {}, badge(group.status), " ", h("strong", {}, whole(group.count))),
      h("ul", {},
        group.first.map((effect) => h("li", {}, effect.words ? asSentence(effect.words) : h("code", {}, effect.tool, " ", h("span.quiet", {}, effect.args)), effect.detail && h("p", {}, effect.detail))),
        group.count > group.first.length && h("li.quiet", {}, `and ${whole(group.count - group.first.length)} more`)))));

/** What the tools that Lapwing brings are for. @type {Record<string, string>} */
const purposes = {
  note: "lines of the log, and other notes in the journal",
  model: "replies of a model",
  child: "runs beneath this one, such as agents and previews",
  person: "requests to a person",
  timer: "waits",
  watch: "waits for a child that may need a person",
  "plan.check": "type checks of plans",
  "plan.chance": "the time, and random values",
  "plan.cache": "results kept from other runs",
  "plan.judge": "rules, applied to changed files",
  "plan.copy": "copies of the workspace, for previews",
};

/** @param {Run} run */
function tools(run) {
  if (run.tools.length === 0) return empty("No call has finished yet");
  const rows = run.tools.map((t) => h("tr", { "data-key": t.tool },
    h("td.main", {}, h("code", {}, t.tool), Object.hasOwn(purposes, t.tool) && h("p.quiet", {}, purposes[t.tool])),
    h("td.number", {}, whole(t.calls)),
    h("td.number", { class: t.failed > 0 && "bad" }, t.failed ? whole(t.failed) : "–"),
    h("td.number.wide", {}, t.tokens ? compact(t.tokens) : "–"),
    h("td.number", {}, t.cost_usd ? dollars(t.cost_usd) : "–")));
  return h("section.stack", { "data-key": "tools" },
    h("h2", {}, "Calls by tool"),
    table(["Tool", "Calls.number", "Failed.number", "Tokens.number.wide", "Cost.number"], rows),
    h("ul.legend", {},
      h("li", {}, h("strong", {}, "Calls"), " here are the run’s own that have ended, with denied ones among the failed."),
      h("li", {}, h("strong", {}, "Steps"), " are the calls that count against its budget. Denied calls and Lapwing’s bookkeeping do not."),
      h("li", {}, h("strong", {}, "Effects"), " are the calls that cannot be undone, those of child runs included."),
      h("li", {}, h("strong", {}, "Tokens and cost"), " at the top also take in child runs, and what calls under way have reserved.")));
}
