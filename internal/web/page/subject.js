// What a request says and is about: its text, its arguments, a change, and the lap that led to it.
import { diffSize, diffView } from "./diff.js";
import { fixed, h, hasInvisible, longText } from "./dom.js";
import { rowsView } from "./effects.js";
import { withCode } from "./evidence.js";
import { asSentence, words } from "./format.js";
import { toRun } from "./place.js";

/** @typedef {import("./dom.js").Child} Child */

/** A terminal sets off another's words with this. */
const quoteMark = "  │ ";

/** @param {Api.OpenRequest} q @param {boolean} subjectShown */
export function textView(q, subjectShown) {
  const subject = subjectShown ? q.subject : undefined;
  const summary = subject?.summary;
  // The name and key of a call in doubt are long hashes, which would hide the sentence that they are in.
  const [, tool, names, rest] = q.kind === "in_doubt" && q.text.match(/^(\S+) \((call \S+, key \w+)\)( .*)$/s) || [];
  const text = summary ?? (names ? tool + rest : q.text);
  return fixed("div.stack", subject ? "beside a subject" : "alone", () => {
    const mayBeCode = q.kind === "approval" && !subject && !text.includes("\n" + quoteMark) && text.trim().includes("\n");
    const prose = () => (summary?.startsWith("- ") ? findings(summary) : blocks(q.args_text ? text : asSentence(text)));
    return [
      mayBeCode ? numbered(text) : prose(),
      names && h("p.quiet", {}, h("code", {}, names)),
      hasInvisible(text + (names ?? "") + (q.args_text ?? "")) && h("p.caution", {}, "This request holds invisible characters. Each is spelt out, in a box."),
    ];
  });
}

/** Sets out a verdict's findings, each kind above its instances, and then what approving does. @param {string} text */
function findings(text) {
  return h("div.findings", {}, text.split("\n").map((line) => {
    if (line.startsWith("- ")) return h("h2", {}, withCode(asSentence(line.slice(2))));
    return line.startsWith("  - ") ? h("p.instance", {}, withCode(line.slice(4))) : line && h("p", {}, withCode(line));
  }));
}

/** Sets a text as prose, but for what it quotes or lays out in columns. @param {string} text */
function blocks(text) {
  /** @type {{form: string, lines: string[]}[]} */
  const runs = [];
  for (const line of text.trim().split("\n")) {
    const form = line.startsWith(quoteMark) ? "quote" : /^ {2}(?!- )/.test(line) ? "columns" : "prose";
    if (runs.at(-1)?.form !== form) runs.push({ form, lines: [] });
    runs.at(-1)?.lines.push(form === "quote" ? line.slice(quoteMark.length) : line);
  }
  return runs.map(({ form, lines }) => {
    const block = lines.join("\n");
    if (form === "quote") return lines.length > 1 ? numbered(block) : h("pre", {}, block);
    return form === "columns" ? h("pre", {}, block) : block.trim() && h("pre.ask", {}, block.trim());
  });
}

/** Numbers tell a line that wraps from two, which matters in code. @param {string} text */
const numbered = (text) => h("pre.numbered", {}, text.split(/(?<=\n)/).map((line) => h("span", {}, line)));

/** Shows a call's arguments, and then as text any that has several lines, such as a file's content. @param {Api.OpenRequest} q */
export const argumentsView = (q) => q.args_text && fixed("div.stack", "arguments", () => [
  h("figure", {}, h("figcaption", {}, "Arguments of ", h("code", {}, q.tool), ", in full"), h("pre.exact", {}, q.args_text)),
  Object.entries(q.args ?? {}).map(([name, value]) =>
    typeof value === "string" && value.trim().includes("\n") && h("figure", {}, h("figcaption", {}, h("code", {}, name), ", as text"), numbered(value))),
]);

/** @param {Api.EffectRow[]} calls @param {string} run */
export const callsView = (calls, run) => fixed("div.stack", "calls", () => [
  rowsView(calls),
  h("p", {}, h("a", { href: toRun(run, { tab: "effects" }) }, "See the effects that this run has had")),
]);

/** Makes a part that the reader can fold. It belongs inside a fixed element. @param {Child} title @param {boolean} open @param {Child} content */
const foldable = (title, open, content) => h("details.part", { open }, h("summary", {}, title), h("div.stack", {}, content));

/** @param {Api.SubjectChange} change @param {Api.OpenRequest} q @param {import("./diff.js").Load} load */
export const changeView = ({ in_question, rest }, q, load) => fixed("div.stack", "change", () => {
  const others = in_question.length > 0;
  if (!others && rest.length === 0) return h("p.quiet", {}, "The work has changed no file so far.");
  return [
    others && diffView(in_question, "in question", load),
    rest.length > 0 && foldable([others ? "The rest of the work" : q.kind === "approval" ? "The change" : "The work so far", h("span.quiet", {}, diffSize(rest))], q.kind !== "question", diffView(rest, "rest", load)),
  ];
});

/** @param {Api.AskingLap} lap @param {Api.OpenRequest} q @param {boolean} aboutFiles whether some files are in question */
export const lapView = ({ n, checks, words: said }, q, aboutFiles) => fixed("div.stack", "lap", () => {
  const colour = checks.every((check) => check.green) ? "green" : "red";
  // A frozen file has been put back since, and the gate may well be red without the change.
  const title = `The gate after lap ${n}${aboutFiles ? ", with this change" : ""}`;
  const lines = checks.map((check) => [
    h("p.gate-line", {}, h("code", {}, "$ ", check.run), h("span.state", { class: check.green ? "good" : "bad" }, words(check.why ?? "green"))),
    check.output && h("pre", {}, longText(check.output, 3000)),
  ]);
  return [
    checks.length > 0 && foldable([title, h("span.state", { class: colour === "green" ? "good" : "bad" }, words(colour))], colour === "red" && q.kind !== "question", lines),
    said.trim() && foldable("The agent’s own words, which nobody has checked", q.kind === "stalled", h("pre", {}, longText(said.trim(), 3000))),
  ];
});
