import { get, getOnce, runPath } from "./api.js";
import { charts } from "./chart.js";
import { h } from "./dom.js";
import { captioned, changesView, checkView, listsView, opinionView, withCode } from "./evidence.js";
import { count, span, spend, words } from "./format.js";
import { empty, tabs } from "./parts.js";
import { here, place, toRun } from "./place.js";
import { transcriptView } from "./transcript.js";

/** @typedef {import("./run.js").Run} Run */

/** @param {Run} run */
export async function lapsTab(run) {
  const { query } = place();
  const { n } = run.laps[Number(query.lap)] ?? run.laps.findLast((lap) => lap.gate) ?? run.laps[0];
  /** @type {Api.LapDetail} */
  const lap = await get(`${runPath(run.id)}/laps/${n}`);
  const parts = Object.entries(n === 0 ? { gate } : { gate, diff, agent, prompt });
  const [open, view] = parts.find(([name]) => name === (query.part ?? (!lap.gate && "agent"))) ?? parts[0];
  const chosen = h("section.card.lap", {},
    h("header", {},
      h("h2", {}, name(lap)),
      n > 0 && tabs("Parts of the lap", parts.map(([part]) => ({ label: labels[part] ?? words(part), href: here({ lap: n, part }), current: part === open })))),
    h("div.stack", { "data-key": `${n} ${open}` },
      lap.put_back && h("p.caution", {}, "Lapwing put back the protected ", lap.put_back),
      await view(lap, run)));
  if (run.laps.length === 1) return chosen;
  return [
    run.laps.length > 2 && charts(run.laps, n), // the baseline and one lap show no trend
    h("div.laps", {}, h("nav.card", { "aria-label": "Laps" }, run.laps.toReversed().map((each) => line(run, each, n))), chosen),
  ];
}

/** @type {Record<string, string>} */
const labels = { gate: "Verdict", agent: "Transcript" };

/** @param {Api.Lap} lap */
const name = (lap) => (lap.n ? `Lap ${lap.n}` : "Before any work");

/** @param {Run} run @param {Api.Lap} lap */
const isLive = (run, lap) => run.state === "running" && lap.n === run.laps.length - 1;

/** @param {Run} run @param {Api.Lap} lap */
function standing(run, lap) {
  if (isLive(run, lap) && run.doing?.step === "review") return { tone: "live", words: "in review" };
  if (lap.decided) return lap.decided;
  return isLive(run, lap) ? { tone: "live", words: lap.agent || !lap.n ? "judging" : "working" } : { tone: "", words: "not judged" };
}

/** @param {Run} run @param {Api.Lap} lap @param {number} chosen */
function line(run, lap, chosen) {
  const { tone, words } = standing(run, lap);
  const notes = [lap.response, lap.agent !== "finished" && lap.agent, lap.changed, lap.put_back && "put back " + lap.put_back];
  return h("a", { href: here({ lap: lap.n, output: undefined }), "data-key": lap.n, "aria-current": lap.n === chosen },
    h("strong", {}, name(lap)), h("span.state", { class: tone }, words),
    h("p.quiet", {}, notes.filter(Boolean).join(" · ")),
    h("p.quiet.number", {}, spend(lap) || lap.seconds > 0 && span(lap.seconds)));
}

/** @param {Api.LapDetail} lap @param {Run} run */
async function gate(lap, run) {
  if (lap.checks.length === 0) return empty("The gate has not judged this lap");
  return [
    lap.reviews.map((opinion) => opinionView(opinion, "The reviewer")),
    lap.findings.map((finding) => h("p.caution", {}, "The verdict found that ", withCode(finding))),
    await Promise.all(lap.checks.map((check, i) => (lap.more_output && !check.green && !check.waiting ? longCheck(lap, run, i) : checkView(check)))),
    listsView([
      ...lap.gate?.failing ? [{ heading: count(lap.gate.failing, "failing test"), names: lap.failing }] : [],
      ...lap.evidence,
    ]),
  ];
}

/** A check whose digest may leave lines out. @param {Api.LapDetail} lap @param {Run} run @param {number} i */
async function longCheck(lap, run, i) {
  const check = lap.checks[i];
  if (place().query.output !== String(i)) return [checkView(check), h("p", {}, h("a", { href: here({ lap: lap.n, output: i }) }, "Show all of its output"))];
  /** @type {{output: string}} */
  const { output } = await getOnce(`${runPath(run.id)}/laps/${lap.n}/output?check=${i}`, run.created);
  return [h("p", {}, h("a", { href: here({ output: undefined }) }, "Back to the summary")), captioned("$ " + check.run, output)];
}

/** @param {Api.LapDetail} lap @param {Run} run */
const diff = (lap, run) => (lap.snapshot ? changesView(run, lap.snapshot, lap.n) : empty("This lap has no snapshot yet"));

/** @param {Api.LapDetail} lap */
const prompt = (lap) => captioned(lap.child ? "As it was given to the built-in agent" : "As it was sent to the agent", lap.prompt) || empty("No prompt has been sent yet");

/** @param {Api.LapDetail} lap @param {Run} run */
const agent = async (lap, run) => [
  h("p.quiet", {},
    lap.agent ? `The agent ${lap.agent}, after ${span(lap.seconds)}. ` : "The agent has not finished. ",
    "These are its own words, which nobody has checked. ",
    lap.child && h("a", { href: toRun(lap.child, { tab: "calls" }) }, "See its calls")),
  await transcriptView(run, lap.n, isLive(run, lap), lap.words && captioned("Its closing words", lap.words)),
  captioned("Its standard error", lap.errors),
  captioned("Its notes for the next lap", lap.notes),
];
