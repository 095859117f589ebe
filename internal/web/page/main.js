// Draws the view that the address names, and again each second.
import { get, SignedOut, token, Unreachable } from "./api.js";
import { h, morph, typed } from "./dom.js";
import { inboxView } from "./inbox.js";
import { empty } from "./parts.js";
import { place } from "./place.js";
import { runView } from "./run.js";
import { runsView } from "./runs.js";

const bar = /** @type {HTMLElement} */ (document.getElementById("bar"));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));

let turn = 0;
let timer = 0;
let waiting = "";
/** @type {string | undefined} */
let drawn;

async function draw() {
  const mine = ++turn;
  const { path } = place();
  clearTimeout(timer);
  if (path !== drawn) timer = setTimeout(() => show("loading", [empty("Reading the journal…")]), 300);
  let view, trouble;
  try {
    view = await viewOf(path);
  } catch (error) {
    trouble = /** @type {Error} */ (error);
    view = [h("h1", { tabindex: -1 }, "This cannot be shown"), empty(trouble.message, h("a", { href: "#/runs" }, "See all runs"))];
  }
  if (mine !== turn) return;
  clearTimeout(timer);
  if (trouble instanceof SignedOut) return signIn(trouble.message);

  const offline = trouble instanceof Unreachable;
  morph(bar, h("header", {}, brand(), navigation(path), h("span.state", { class: offline ? "bad" : "good", role: "status" }, offline ? "Offline" : "Live")));
  if (!offline || drawn !== path) show(path, view);
  main.inert = offline;
  timer = setTimeout(draw, document.hidden ? 10_000 : 1000);
}

/** @param {string} path */
async function viewOf(path) {
  const [inbox, view] = await Promise.all([
    /** @type {Promise<Api.Inbox>} */ (get("inbox")),
    path.startsWith("runs/") ? runView(path.slice("runs/".length)) : path === "runs" ? runsView() : undefined,
  ]);
  waiting = inbox.requests.length ? inbox.requests.length + (inbox.more ? "+" : "") : "";
  return view ?? inboxView(inbox);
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

/** @param {string} complaint */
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
    h("p.quiet", {}, "Paste the token that ", h("code", {}, "lapwing serve"), " printed. It is also in ", h("code", {}, "page/token"), " in the state folder."),
    h("input", { name: "token", type: "password", required: true, autocomplete: "off", placeholder: "Token", "aria-label": "Token" }),
    complaint && h("p.bad", { role: "alert" }, complaint),
    h("button.primary", {}, "Sign in"))]);
  main.querySelector("input")?.select();
}

for (const event of ["hashchange", "redraw", "storage", "visibilitychange"]) addEventListener(event, draw);
draw();
