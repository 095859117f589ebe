import { h } from "./dom.js";
import { redraw } from "./place.js";

/** @typedef {import("./dom.js").Attributes} Attributes */

let acting = false;
let fading = 0;

/** How long buttons wait after they have moved or changed, in milliseconds. */
const settling = 700;
let settled = 0;

/** An area is some buttons that move together. @typedef {{steadyAt?: number}} Area */

/** Has an area's buttons wait a moment, so that a click that was meant for one cannot land on what took its place. @param {Area} area */
export function unsettle(area) {
  area.steadyAt = performance.now() + settling;
  clearTimeout(settled);
  settled = setTimeout(redraw, settling + 10);
}

/** Whether a click is not the second of a double click. @param {Event} event */
export const isSingle = (event) => /** @type {MouseEvent} */ (event).detail <= 1;

/**
 * Makes a button that acts, once for a double click.
 * @param {Area} area @param {string} label @param {Attributes} attributes @param {(event: Event) => void} action
 */
export function actionButton(area, label, attributes, action) {
  const waits = () => acting || performance.now() < (area.steadyAt ?? 0) || !!attributes["aria-disabled"];
  /** @param {Event} event */
  function onclick(event) {
    event.preventDefault();
    if (!waits() && isSingle(event)) action(event);
  }
  return h("button", { ...attributes, "aria-disabled": waits(), onclick }, label);
}

/** Whether an action is under way. There is one at a time. */
export const busy = () => acting;

/** Does what a button says, and tells how it went. @param {() => Promise<string>} action */
export async function act(action) {
  if (acting) return;
  acting = true;
  tell("Working…");
  try {
    const message = await action();
    tell(message);
    fading = setTimeout(tell, 80 * message.length + 2000); // time to read it
  } catch (error) {
    tell(/** @type {Error} */ (error).message, "bad");
  }
  acting = false;
  redraw();
}

/** @param {string} [message] @param {string} [tone] */
export function tell(message, tone) {
  clearTimeout(fading);
  const toast = h("div.toast", { class: tone }, h("p", {}, message), h("button.plain", { onclick: () => tell() }, "Close"));
  document.getElementById("notice")?.replaceChildren(...(message ? [toast] : []));
}
