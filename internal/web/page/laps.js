import { get, getOnce, runPath } from "./api.js";
import { charts } from "./chart.js";
import { h } from "./dom.js";
import { count, span, spend, words } from "./format.js";
import { empty, quoted, tabs } from "./parts.js";
import { here, place, toRun } from "./place.js";

/** @typedef {import("./run.js").Run} Run */

/** @param {Run} run */
export async function lapsTab(run) {
  const { query } = place();
  const { n } = run.laps[Number(query.lap)] ?? run.laps.findLast((lap) => lap.gate) ?? run.laps[0];
  /** @type {Api.LapDetail} */
  const lap = await get(`${runPath(run.id)}/laps/${n}`);
  const parts = Object.entries(n === 0 ? { gate } : { gate, diff, prompt, agent });
  const [open, view] = parts.find(([name]) => name === query.part) ?? parts[0];
  return [
    charts(run.laps, n),
    h("div.laps", {},
      h("nav.card", { "aria-label": "Laps" }, run.laps.toReversed().map((each) => line(run, each, n))),
      h("section.card.lap", {},
        h("header", {}, h("h2", {}, name(lap)), tabs("Parts of the lap", parts.map(([part]) => ({ label: words(part), href: here({ lap: n, part }), current: part === open })))),
        h("div.stack", { "data-key": `${n} ${open}` },
          lap.put_back && h("p.caution", {}, "Lapwing put back the protected ", lap.put_back),
          await view(lap, run)))),
  ];
}

/** @param {Api.Lap} lap */
const name = (lap) => (lap.n ? `Lap ${lap.n}` : "Before any work");

/** @param {Run} run @param {Api.Lap} lap @param {number} chosen */
function line(run, lap, chosen) {
  const { gate } = lap;
  const live = run.state === "running" && lap === run.laps.at(-1);
  const [tone, verdict] = !gate ? (live ? ["live", lap.agent || !lap.n ? "judging" : "working"] : ["", "not judged"])
    : gate.green ? ["good", "green"]
    : ["bad", gate.failing ? `${gate.failing} of ${gate.tests} fail` : "red"];
  const notes = [lap.response, lap.agent !== "finished" && lap.agent, lap.changed, lap.put_back && "put back " + lap.put_back];
  return h("a", { href: here({ lap: lap.n }), "data-key": lap.n, "aria-current": lap.n === chosen },
    h("strong", {}, name(lap)), h("span.state", { class: tone }, verdict),
    h("p.quiet", {}, notes.filter(Boolean).join(" · ")),
    h("p.quiet.number", {}, spend(lap) || lap.seconds > 0 && span(lap.seconds)));
}

/** @param {Api.LapDetail} lap */
function gate(lap) {
  if (lap.checks.length === 0) return empty("The gate has not judged this lap");
  return [
    lap.findings.map((finding) => h("p.caution", {}, "The verdict found that ", finding)),
    lap.checks.map((check) => h("figure", {},
      h("figcaption.check", {},
        h("code", {}, "$ ", check.run), check.hidden && h("span", {}, "hidden from the agent"),
        h("span.state", { class: check.green ? "good" : !check.waiting && "bad" }, check.green ? "green" : check.waiting ? "not run" : check.why)),
      check.output ? h("pre", {}, check.output) : !check.waiting && h("p.quiet", {}, "It printed nothing."))),
    !!lap.gate?.failing && quoted(count(lap.gate.failing, "failing test"), lap.failing.join("\n")),
    lap.evidence.map(({ heading, names }) => quoted(heading, names.join("\n"))),
  ];
}

/** @param {Api.LapDetail} lap @param {Run} run */
async function diff(lap, run) {
  if (!lap.snapshot) return empty("This lap has no snapshot yet");
  /** @type {Api.Diff} */
  const { diff, cut } = await getOnce(`${runPath(run.id)}/laps/${lap.n}/diff`, lap.snapshot);
  if (!diff) return empty("This lap changed nothing");
  return [
    diff.split(/^(?=diff --git )/m).map(file),
    cut && h("p.caution", {}, "The rest is left out. ", h("code", {}, `lapwing diff ${run.id} ${lap.n}`), " prints all of it."),
  ];
}

/** @param {string} patch */
function file(patch) {
  const lines = patch.replace(/\n$/, "").split("\n");
  const body = lines.findIndex((line) => line.startsWith("@@"));
  if (body < 0) return h("pre", {}, patch);
  const head = lines.slice(0, body);
  const path = head.findLast((line) => /^(---|\+\+\+) "?[ab]\//.test(line))?.replace(/^... ("?)[ab]\//, "$1");
  /** @type {Record<string, string>} */
  const kinds = { "+": "added", "-": "removed", "@": "hunk" };
  return h("figure", {},
    h("figcaption.check", {}, h("code", {}, path), h("span", {}, head.filter((line) => /^(new|old|deleted) /.test(line)).join(", "))),
    h("pre.diff", {}, lines.slice(body).map((line) => h("span", { class: kinds[line[0]] }, line, "\n"))));
}

/** @param {Api.LapDetail} lap */
const prompt = (lap) => quoted(lap.child ? "As it was given to the built-in agent" : "As it was sent to the agent", lap.prompt) || empty("No prompt has been sent yet");

/** @param {Api.LapDetail} lap */
const agent = (lap) => [
  h("p", {},
    lap.agent ? `The agent ${lap.agent}, after ${span(lap.seconds)}. ` : "The agent has not finished. ",
    lap.child && h("a", { href: toRun(lap.child, { tab: "calls" }) }, "See its calls")),
  quoted("Its own words, which nobody has checked", lap.words),
  quoted("Its standard error", lap.errors),
  quoted("Its notes for the next lap", lap.notes),
];
