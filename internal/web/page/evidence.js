// The parts of a verdict, which a run's first view and each lap share.
import { get, getOnce, runPath, search } from "./api.js";
import { diffSize, diffView } from "./diff.js";
import { breakable, fixed, folded, h, inSteps } from "./dom.js";
import { empty } from "./parts.js";

/** @typedef {import("./run.js").Run} Run */

const namesAtOnce = 10;

/** A text of any length under a caption, if there is any. @param {string} caption @param {string} text @param {string} [style] */
export const captioned = (caption, text, style) => text && h("figure", {}, h("figcaption", {}, caption), folded(text, style));

/** @param {Api.Names[]} lists */
export const listsView = (lists) =>
  lists.map(({ heading, names, supports, alarming }) =>
    h("div.names", { "data-key": heading, class: supports ? "proof" : alarming && "alarming" },
      h("h3", {}, heading),
      fixed("ul", names.join("\n"), () => inSteps(names, namesAtOnce, "line", (name) => h("li", {}, withCode(name))))));

/** Lapwing's own words put commands in backquotes. @param {string} text */
export const withCode = (text) => text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? h("code.inline", {}, part) : breakable(part)));

/** Shows the end of what a check printed, where its summary is, with the rest above. @param {Api.Check} check */
export const checkView = (check) =>
  h("figure", {},
    h("figcaption.check", {},
      h("code", {}, "$ ", check.run),
      check.hidden && h("span.tag", {}, "hidden from the agent"),
      h("span.state", { class: check.green ? "good" : !check.waiting && "bad" }, check.green ? "green" : check.waiting ? "not run" : check.why)),
    check.output ? h("div.printed", { tabindex: 0 }, h("pre", {}, check.output)) : !check.waiting && h("p.quiet", {}, "It printed nothing."));

const verdicts = { sound: ["good", "Found it sound"], refuted: ["warn", "Sent it back"], none: ["warn", "Gave no verdict"] };

/** @param {Api.Opinion} opinion @param {import("./dom.js").Child} about */
export function opinionView(opinion, about) {
  const [tone, verdict] = verdicts[opinion.verdict];
  const reasons = opinion.words.replace(/(^|\n)\W*verdict\W+(sound|refuted)\W*$/i, "").trim();
  return h("figure.opinion", { "data-key": `${opinion.run} ${opinion.lap}` },
    h("figcaption", {}, h("span", {}, about), h("span.state", { class: tone }, verdict)),
    reasons && folded(reasons, "prose"));
}

/**
 * Shows what a loop has changed, up to a snapshot: in all, or in one lap.
 * @param {Run} run @param {string} snapshot @param {number} [lap]
 */
export async function changesView(run, snapshot, lap) {
  const path = runPath(run.id) + "/changes";
  /** @type {Api.Changes} */
  const { files, problem, warning } = await getOnce(path + search({ lap }), lap ? snapshot : `${snapshot} ${run.state} ${run.laps.length}`);
  if (problem) return empty("The changes cannot be shown", problem);
  // While a run works, that its open lap is missing goes without saying.
  const caution = warning && run.state !== "running" ? h("p.caution", {}, warning) : null;
  if (files.length === 0 && caution) return caution;
  if (files.length === 0) return lap ? empty("This lap left no change") : run.state !== "running" && empty("No file has changed");
  /** @param {string} file */
  const load = async (file) => /** @type {Api.Changes} */ (await get(path, { lap, path: file })).files[0];
  const unfinished = !lap && run.state !== "succeeded";
  return [
    h("h2", {},
      unfinished ? "Changes so far" : "Changes",
      h("small", {}, diffSize(files), files[0].side === "test" && files.length > 1 && " · tests first")),
    caution,
    diffView(files, `${lap} ${snapshot}`, load),
  ];
}
