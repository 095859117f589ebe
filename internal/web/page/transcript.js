// What an agent said and did in a lap, as it happens.
import { get, runPath } from "./api.js";
import { fixed, folded, h, longText } from "./dom.js";
import { count, span } from "./format.js";
import { redraw } from "./place.js";

/** @typedef {{entries: Api.Said[], next: string, shown: number}} Transcript */

const entriesAtOnce = 500;
const transcriptsKept = 8;

/** The transcripts last looked at, so that a redraw asks only for what is new. @type {Map<string, Transcript>} */
const kept = new Map();

/** @param {string} path @param {string} key */
async function read(path, key) {
  const transcript = kept.get(key) ?? { entries: [], next: "", shown: entriesAtOnce };
  kept.delete(key);
  kept.set(key, transcript);
  if (kept.size > transcriptsKept) kept.delete([...kept.keys()][0]);
  for (let more = true; more; ) {
    const from = transcript.next;
    /** @type {Api.Transcript} */
    const page = await get(path, { from });
    if (transcript.next !== from) break; // another redraw has read it meanwhile
    transcript.entries.push(...page.entries);
    transcript.next = page.next;
    more = page.more;
  }
  return transcript;
}

/**
 * @param {{id: string, created: string}} run @param {number} lap
 * @param {boolean} live whether to stay at its end
 * @param {import("./dom.js").Child} [instead] is shown if it is empty
 */
export async function transcriptView(run, lap, live, instead) {
  const key = `${run.id} ${run.created} ${lap}`;
  const transcript = await read(`${runPath(run.id)}/laps/${lap}/transcript`, key);
  const { entries } = transcript;
  if (entries.length === 0) return instead || h("p.quiet", {}, live ? "The agent has said nothing yet." : "This lap has no transcript.");
  const first = Math.max(entries.length - transcript.shown, 0);
  function onclick() {
    transcript.shown += 2 * entriesAtOnce;
    redraw();
  }
  return h("div.transcript", { "data-key": key, class: live && "following", tabindex: 0, role: "log", "aria-label": "Transcript" },
    h("div", {},
      first > 0 && h("button.more", { onclick }, `Show earlier (${count(first, "line")} left)`),
      entries.slice(first).map((entry, i) => [
        entry.attempt !== (entries[first + i - 1]?.attempt ?? 1) && h("p.turn", { "data-key": entry.seq }, entry.role === "reviewer" ? "The reviewer" : "The agent, started again"),
        fixed("div." + entry.kind, String(entry.seq), () => entryView(entry)),
      ])));
}

/** @param {string} text */
const firstLine = (text) => text.trim().split("\n", 1)[0];

/** @param {Api.Said} entry */
function entryView(entry) {
  const { kind, text, input = "", failed } = entry;
  if (kind === "words") return folded(text, "prose");
  if (kind !== "tool_call" && kind !== "tool_result") return longText(text || " ", 1000);
  const all = [text, input].filter(Boolean).join("\n");
  const lines = all.split("\n").length;
  const body = h("pre");
  const ontoggle = () => body.hasChildNodes() || body.append(...h("pre", {}, all || "Nothing").childNodes);
  return h("details", { ontoggle, class: failed && "bad" },
    h("summary", {},
      kind === "tool_call" && h("strong", {}, entry.tool),
      h("code", {}, [...firstLine(all)].slice(0, 200).join("") || kind === "tool_result" && "No output"),
      lines > 1 && h("small", {}, count(lines, "line"))),
    body);
}

/** @param {Api.Said} entry */
export const latestLine = (entry) => [entry.kind === "tool_call" && h("strong", {}, entry.tool, " "), entry.text];

/** @type {Record<string, string>} */
const steps = {
  agent: "the agent is working", review: "the reviewer is reading", setup: "setting up", commit: "committing",
  gate: "the gate is running", regate: "the gate is running", base: "the gate is running", admit: "the new tests are being tried",
  retry: "waiting to try again", outage: "waiting for the model", push: "pushing", pull: "opening the pull request",
  watch: "waiting for the pull request’s checks", checks: "reading the pull request’s checks", fix: "fixing the pull request’s checks",
};

/** Says what a loop is doing, and for how long. @param {Api.Activity} [doing] */
export function activity(doing) {
  const step = steps[doing?.step ?? ""];
  if (!doing || !step) return doing?.lap ? `Lap ${doing.lap}` : "Working";
  const lap = doing.lap > 0 ? `Lap ${doing.lap}: ${step}` : step[0].toUpperCase() + step.slice(1);
  return `${lap}, ${span(Math.max(Math.round((Date.now() - Date.parse(doing.since)) / 1000), 1))}`;
}
