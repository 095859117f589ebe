// Draws the view that the address names, and again each second.
import { tell } from "./act.js";
import { get, redeem, SignedOut, token, Unreachable } from "./api.js";
import { h, morph, typed } from "./dom.js";
import { asSentence, whole, words } from "./format.js";
import { inboxQuery, inboxView, requestsView } from "./inbox.js";
import { empty } from "./parts.js";
import { place } from "./place.js";
import { runView } from "./run.js";
import { runsView } from "./runs.js";

const bar = /** @type {HTMLElement} */ (document.getElementById("bar"));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/** How long the server may be silent before the page stops saying that it is live, in milliseconds. */
const lateAfter = 3000;

let turn = 0;
let timer = 0;
let lateness = 0;
let waiting = "";
/** @type {string | undefined} */
let drawn;

async function draw() {
  const mine = ++turn;
  const { path, query } = place();
  clearTimeout(timer);
  if (path === "sign-in") return followLink(query.code ?? "");
  lateness ||= setTimeout(() => showBar(place().path, "warn", "Not answering"), lateAfter);
  if (path !== drawn) timer = setTimeout(() => show("loading", [empty("Reading the journal…")]), 300);
  let view, trouble;
  try {
    view = await viewOf(path);
  } catch (error) {
    trouble = /** @type {Error} */ (error);
    view = [h("h1", { tabindex: -1 }, "This cannot be shown"), empty(asSentence(trouble.message), h("a", { href: "#/runs" }, "See all runs"))];
  }
  if (mine !== turn) return;
  clearTimeout(timer);
  clearTimeout(lateness);
  lateness = 0;
  if (trouble instanceof SignedOut) return signIn(trouble.message);

  const offline = trouble instanceof Unreachable;
  showBar(path, offline ? "bad" : "good", offline ? "Offline" : "Live");
  if (!offline || drawn !== path) show(path, view);
  main.inert = offline;
  timer = setTimeout(draw, document.hidden ? 10_000 : 1000);
}

/** @param {string} path */
async function viewOf(path) {
  const other = otherView(path);
  const [inbox, view] = await Promise.all([/** @type {Promise<Api.FullInbox>} */ (get("inbox", other ? { limit: 0 } : inboxQuery)), other]);
  const open = inbox.waiting.reduce((sum, run) => sum + run.requests, 0);
  waiting = open ? whole(open) : "";
  return view ?? inboxView(inbox);
}

/** Begins the view at a path, unless that is the inbox. @param {string} path */
function otherView(path) {
  if (path.startsWith("runs/")) return runView(path.slice("runs/".length));
  if (path.startsWith("requests/")) return requestsView(path.slice("requests/".length));
  return path === "runs" ? runsView() : undefined;
}

/** @param {string} path @param {string} tone @param {string} connection */
function showBar(path, tone, connection) {
  morph(bar, h("header", {}, brand(), navigation(path), h("span.state", { class: tone, role: "status" }, connection)));
}

/** @param {string} path @param {import("./dom.js").Children} view */
function show(path, view) {
  if (path !== drawn) main.replaceChildren();
  morph(main, h("main", {}, view));
  document.title = `${waiting && `(${waiting}) `}${main.querySelector("h1")?.textContent ?? "Loading"} · Lapwing`;
  if (path !== drawn) {
    scrollTo(0, 0);
    main.querySelector("h1")?.focus({ preventScroll: true });
  }
  drawn = path;
}

const brand = () => h("span.brand", {}, h("img", { src: "icon.svg", alt: "", width: 22, height: 22 }), "Lapwing");

/** @param {string} path */
const navigation = (path) =>
  h("nav", { "aria-label": "Main" },
    h("a", { href: "#/", "aria-current": !path.startsWith("runs") && "page" }, "Inbox", waiting && h("small", {}, waiting)),
    h("a", { href: "#/runs", "aria-current": path.startsWith("runs") && "page" }, "Runs"));

/** Signs in with the code of a link, which first leaves the address bar. @param {string} code */
async function followLink(code) {
  history.replaceState(null, "", "#/");
  try {
    await redeem(code);
  } catch (error) {
    const complaint = words(/** @type {Error} */ (error).message.replaceAll("`", "")) + ".";
    if (!token.get()) return signIn(complaint);
    tell(complaint, "bad");
  }
  draw();
}

/** Asks for the token, and leaves the address as it is, so that a link to a request still leads there. @param {string} complaint */
function signIn(complaint) {
  if (drawn === "sign-in" && !complaint) return;
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    token.set(typed(event).token.trim());
    draw();
  };
  [waiting, main.inert] = ["", false];
  morph(bar, h("header", {}, brand()));
  show("sign-in", [h("form.card.sign-in", { onsubmit },
    h("h1", {}, "Sign in"),
    h("p.quiet", {}, "Run ", h("code", {}, "lapwing serve --open"), ", or paste the token that the server printed. It is also in ", h("code", {}, "page/token"), " in the state folder."),
    h("input", { name: "token", type: "password", required: true, autocomplete: "off", placeholder: "Token", "aria-label": "Token" }),
    complaint && h("p.bad", { role: "alert" }, complaint),
    h("button.primary", {}, "Sign in"))]);
  main.querySelector("input")?.select();
}

for (const event of ["hashchange", "redraw", "storage", "visibilitychange"]) addEventListener(event, draw);
draw();
