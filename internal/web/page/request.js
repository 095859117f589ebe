// A request's card has all that is needed to decide on it, and its buttons come after all of that.
import { act, actionButton, unsettle } from "./act.js";
import { get, post, runPath } from "./api.js";
import { h, morph, typed } from "./dom.js";
import { effectsView, newSelection, struckRanges } from "./effects.js";
import { count } from "./format.js";
import { toRequests, toRun } from "./place.js";
import { argumentsView, callsView, changeView, lapView, textView } from "./subject.js";

/**
 * A card is a request, and what the reader has done with it so far.
 * @typedef {object} Card
 * @property {Api.OpenRequest} q
 * @property {boolean} named whether to say whose it is
 * @property {boolean} exhausted whether its run also needs a larger limit
 * @property {import("./effects.js").Selection} selection
 * @property {Api.RequestDetails} [details]
 * @property {boolean} [loading]
 * @property {string} [trouble] why there are no details
 * @property {boolean} [hasText] whether anything is typed
 * @property {number} [steadyAt] when its buttons may be used
 * @property {boolean} [warned] whether Reject has been pressed once
 */

/** @type {Record<string, {label: string, field: string, rejecting?: string}>} */
const kinds = {
  approval: { label: "Approval", field: "A note, or why you reject" },
  question: { label: "Question", field: "Your answer", rejecting: "Rejecting gives no answer, and the run may fail for it. To say no, send that as your answer." },
  stalled: { label: "Stalled", field: "A hint for the agent", rejecting: "Rejecting gives up on this work, which then fails. To have the agent try another way, send a hint." },
  in_doubt: { label: "In doubt", field: "What it returned, as JSON, if it happened" },
};

/** The cards on the page, by the hash of their request. @type {Map<string, Card>} */
let cards = new Map();
/** What is struck out of each list. It outlasts a look at another view. @type {Map<string, Set<number>>} */
const strikes = new Map();

/**
 * @param {Api.OpenRequest[]} requests @param {boolean} named whether to say whose each is
 * @param {(run: string) => boolean} [isExhausted]
 */
export function requestCards(requests, named, isExhausted = () => false) {
  const before = [...cards.keys()];
  cards = new Map(requests.map((q) => {
    const card = cards.get(q.shown) ?? { selection: newSelection(strikes.get(q.shown)) };
    return [q.shown, Object.assign(card, { q, named, exhausted: isExhausted(q.run) })];
  }));
  const firstMoved = requests.findIndex((q, i) => q.shown !== before[i]);
  if (firstMoved >= 0) [...cards.values()].slice(firstMoved).forEach(unsettle);
  cards.forEach(load);
  return h("div.stack", { "data-key": "requests" }, [...cards.values()].map(cardView));
}

/** The hash names what is fetched, so it is of the very request that a decision will be on. @param {Api.OpenRequest} q */
const detailsPath = (q) => `${runPath(q.run)}/requests/${q.shown}`;

/** Fetches a card's details, once. After a failure, the next draw tries again. @param {Card} card */
async function load(card) {
  if (card.details || card.loading) return;
  card.loading = true;
  try {
    /** @type {Api.RequestDetails} */
    const details = await get(detailsPath(card.q));
    card.details = details;
    if (details.list) strikes.set(card.q.shown, card.selection.struck);
    const all = [...cards.values()];
    for (const moved of cards.has(card.q.shown) ? all.slice(all.indexOf(card)) : []) {
      unsettle(moved);
      refresh(moved);
    }
  } catch (error) {
    card.trouble = /** @type {Error} */ (error).message;
  }
  card.loading = false;
  refresh(card);
}

/** Draws one card again at once, with no word to the server. @param {Card} card */
function refresh(card) {
  const live = document.querySelector(`.request[data-key="${card.q.shown}"]`);
  if (live) morph(live, cardView(card));
}

/** @param {Card} card */
function cardView(card) {
  const { q, details } = card;
  const { label } = kinds[q.kind];
  const asker = [q.run, ...q.id.split("/").slice(0, -1)].join("/");
  return h("section.card.request", { "data-key": q.shown, "aria-label": `${label} ${q.id} of run ${q.run}` },
    h("header", {},
      h("span.state.warn", {}, label),
      card.named && h("a", { href: toRun(q.run) }, q.title || q.run),
      h("code.quiet", {}, card.named && q.run + " · ", q.id)),
    details?.task && h("p.quiet", {}, "From ", h("a", { href: toRun(asker) }, details.task), " ", h("code", {}, asker)),
    textView(q, !details?.no_change),
    argumentsView(q),
    details ? detailsView(card, details) : h("p", { class: card.trouble ? "bad" : "quiet" }, card.trouble ?? "Reading the rest…"),
    card.exhausted && h("p.caution", {}, "This run has also met a limit. It goes on once you ", h("a", { href: toRequests(q.run) }, "give it a larger one"), "."),
    footer(card));
}

/** @param {Card} card @param {Api.RequestDetails} details */
function detailsView(card, { change, no_change, list, calls, lap, result_like }) {
  const { q } = card;
  /** @param {string} path */
  const loadFile = async (path) => /** @type {Api.RequestDetails} */ (await get(detailsPath(q), { path })).change?.in_question[0];
  return h("div.stack", { "data-key": "details" },
    calls && callsView(calls, q.run),
    change && changeView(change, q, loadFile),
    no_change && h("p.caution", {}, "The change cannot be shown here: ", no_change),
    lap && lapView(lap, q, !!change?.in_question.length),
    list && effectsView(list, card.selection, () => refresh(card)),
    q.kind === "in_doubt" && h("p.quiet", {}, "Check with the receiver first. If you say that it did not happen, it is sent again.",
      result_like && [" If it happened, give its result, which is like ", h("code", {}, result_like), "."]));
}

/** @param {Card} card */
function footer(card) {
  const kind = kinds[card.q.kind];
  const warning = rejectionWarning(card);
  /** @param {Event} event */
  function oninput(event) {
    card.hasText = typed(event).text.trim() !== "";
    refresh(card);
  }
  /** @param {Event} event */
  function reject(event) {
    if (!warning || card.warned) return decide(card, "reject", typed(event).text);
    card.warned = true;
    unsettle(card);
    refresh(card);
  }
  return h("footer", {},
    card.warned && h("p.caution", { role: "alert" }, warning),
    h("textarea", { name: "text", rows: 1, placeholder: kind.field, "aria-label": kind.field, oninput }),
    verdicts(card).map(([verdict, label]) =>
      actionButton(card, label, { class: card.q.kind !== "in_doubt" && "primary", value: verdict, "aria-disabled": !card.details }, (event) => decide(card, verdict, typed(event).text))),
    card.q.kind !== "in_doubt" && actionButton(card, card.warned ? "Reject anyway" : "Reject", { class: card.warned && "bad", value: "reject" }, reject));
}

/** Says what rejecting would cost, unless that only refuses one call or sends work back to an agent. @param {Card} card */
function rejectionWarning({ q, details }) {
  if (details?.list) return "Rejecting makes none of these effects, and the run may fail for it. To leave out only some, strike them out and approve.";
  if (q.kind === "approval" && q.tool === "person" && !details?.lap) return "The run may fail if you reject this.";
  return kinds[q.kind].rejecting;
}

/** Lists the ways to settle a request, apart from rejecting it. @param {Card} card @returns {[verdict: string, label: string][]} */
function verdicts({ q, details, selection, hasText }) {
  if (q.kind === "question") return [["answer", "Send answer"]];
  if (q.kind === "stalled") return [hasText ? ["answer", "Go on with this hint"] : ["approve", "Go on as it is"]];
  if (q.kind === "in_doubt") return [["done", "It happened"], ["not_done", "It did not happen"]];
  return [["approve", details?.list ? "Approve " + count(details.list.effects.length - selection.struck.size, "effect") : "Approve"]];
}

/** Whatever was typed goes with the decision, so none of it is dropped. @param {Card} card @param {string} verdict @param {string} text */
function decide({ q, details, selection }, verdict, text) {
  const said = q.kind === "in_doubt" ? { result: text.trim() } : { text: text.trim() && text };
  const strike = verdict === "approve" && selection.struck.size > 0 ? struckRanges(selection.struck) : undefined;
  return act(async () => {
    if (verdict === "done" && details?.result_like && !text.trim()) throw new Error(`The run may read its result, so type that in first. It is like ${details.result_like}`);
    /** @type {Api.Decided} */
    const decided = await post(runPath(q.run) + "/decisions", { request: q.id, shown: q.shown, verdict, strike, ...said });
    strikes.delete(q.shown);
    document.querySelector("h1")?.focus({ preventScroll: true });
    return [`Recorded for request ${q.id} of run ${q.run}: ${verdict.replace("_", " ")}.`, decided.warning, `Signed by ${decided.signed_by}`].filter(Boolean).join("\n");
  });
}
