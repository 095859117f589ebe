// Draws a change by file. However large it is, only a few screens of it are built at a time.
import { breakable, fixed, h, inSteps, longText } from "./dom.js";
import { count, whole } from "./format.js";

/** @typedef {(path: string) => Promise<Api.FileDiff | undefined>} Load */
/** @typedef {{sign: string, text: string, old?: number, now?: number, other?: string}} Line */

const filesAtOnce = 100;
const linesAtOnce = 300;
/** Files start folded once this many lines are on the page. */
const linesAtFirst = 900;
const longLine = 1000;

/**
 * @param {Api.FileDiff[]} files
 * @param {string} version names this change. While it stays the same, a redraw leaves the diff as the reader has it.
 * @param {Load} [load] fetches a file that the server deferred
 */
export const diffView = (files, version, load) =>
  fixed("div.diff", version, () => {
    let left = linesAtFirst;
    return inSteps(files, filesAtOnce, "file", (file) => {
      const open = left > 0 && !!file.hunks && (file.kind !== "deleted" || !!file.side);
      if (open) left -= Math.min(file.hunks?.reduce((sum, hunk) => sum + hunk.lines.length, 0) ?? 0, linesAtOnce);
      return fileView(file, open, load);
    });
  });

/** Says how large a change is: "3 files +10 −2". @param {Api.FileDiff[]} files */
export function diffSize(files) {
  const added = files.reduce((sum, file) => sum + file.added, 0);
  const removed = files.reduce((sum, file) => sum + file.removed, 0);
  return [count(files.length, "file"), " ", !files.some((file) => file.deferred && file.added + file.removed === 0) && lineCounts({ added, removed })];
}

/** @param {{added: number, removed: number}} file */
const lineCounts = ({ added, removed }) =>
  h("span.counts", {}, added > 0 && h("span.good", {}, "+", whole(added)), removed > 0 && h("span.bad", {}, "−", whole(removed)));

/** @param {Api.FileDiff} file @param {boolean} open @param {Load} [load] */
function fileView(file, open, load) {
  const body = h("div.lines");
  let filled = false;
  async function fill() {
    if (filled) return;
    filled = true;
    try {
      const loaded = file.deferred ? await load?.(file.path) : file;
      body.replaceWith(h("div.lines", {}, loaded ? linesView(loaded) : h("p", {}, "This change is too large to show here.")));
    } catch (error) {
      filled = false; // opening it again tries again
      body.replaceChildren(h("p.bad", {}, /** @type {Error} */ (error).message));
    }
  }
  const folder = file.path.slice(0, file.path.lastIndexOf("/") + 1);
  const details = h("details.file", { open, ontoggle: fill },
    h("summary", {},
      h("code", {}, h("span.quiet", {}, breakable(folder)), h("wbr"), file.path.slice(folder.length)),
      file.side && h("span.tag", { class: file.kind !== "added" && "warn" }, file.side),
      file.deferred && file.added + file.removed > 0 && h("span.tag", {}, "large"),
      file.kind !== "modified" && h("span.tag", {}, file.kind),
      file.note && h("span.tag", {}, file.note),
      isCRLF(file) && h("span.tag", { title: "Each line ends with a carriage return" }, "CRLF"),
      lineCounts(file)),
    body);
  if (open) fill();
  return details;
}

/** @param {Api.FileDiff} file */
function isCRLF(file) {
  /** @param {string} line @param {number} i @param {string[]} lines */
  const fits = (line, i, lines) => line.endsWith("\r") || line[0] === "\\" || lines[i + 1]?.[0] === "\\";
  const hunks = file.hunks ?? [];
  return hunks.every((hunk) => hunk.lines.every(fits)) && hunks.some((hunk) => hunk.lines.some((line) => line.endsWith("\r")));
}

/** @param {Api.FileDiff} file */
function linesView(file) {
  if (!file.hunks) return h("p", {}, file.note ? "It has no lines to show." : "It is empty.");
  const crlf = isCRLF(file);
  return inSteps(file.hunks.flatMap(numbered), linesAtOnce, "line", (line) => lineView(line, crlf));
}

/** @param {Api.Hunk} hunk @returns {Line[]} */
function numbered(hunk) {
  let old = hunk.old;
  let now = hunk.new;
  /** @type {Line[]} */
  const lines = hunk.lines.map((line) => ({
    sign: line[0],
    text: line.slice(1),
    old: " -".includes(line[0]) ? old++ : undefined,
    now: " +".includes(line[0]) ? now++ : undefined,
  }));
  // Where some lines are replaced by as many, each is compared with its counterpart.
  for (const { 1: removed, 2: added, index } of lines.map((line) => line.sign).join("").matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added.length) continue;
    for (let i = index; i < index + removed.length; i++) {
      lines[i].other = lines[i + removed.length].text;
      lines[i + removed.length].other = lines[i].text;
    }
  }
  return Math.max(hunk.old, hunk.new) > 1 ? [{ sign: "@", text: "⋯" }, ...lines] : lines;
}

/** @type {Record<string, string>} */
const kinds = { "+": "added", "-": "removed", "@": "gap", "\\": "gap" };

/** @param {Line} line @param {boolean} crlf whether all of its file is */
function lineView({ sign, text, old, now, other }, crlf) {
  const bare = text.replace(/\r$/, "");
  const content = bare.length > longLine ? longText(bare, longLine) : other === undefined ? bare : stressed(bare, other.replace(/\r$/, ""));
  return h("div.line", { class: kinds[sign], "data-old": old, "data-new": now },
    h("code", {}, content, !crlf && bare !== text && h("span.tag", { title: "This line ends with a carriage return" }, "CR")));
}

/** Stresses the part of a line that its counterpart lacks. @param {string} text @param {string} other */
function stressed(text, other) {
  const token = /\w+|[\0-\x7f]|[^\0-\x7f]+/g; // a run of other characters stays whole, so that no emoji is split
  const ours = text.match(token) ?? [];
  const theirs = other.slice(0, longLine).match(token) ?? [];
  const most = Math.min(ours.length, theirs.length);
  let head = 0;
  while (head < most && ours[head] === theirs[head]) head++;
  let tail = 0;
  while (head + tail < most && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const before = ours.slice(0, head).join("");
  const after = ours.slice(ours.length - tail).join("");
  if (!(before + after).trim()) return text;
  return [before, h("b", {}, text.slice(before.length, text.length - after.length)), after];
}
