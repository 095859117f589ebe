import { h } from "./dom.js";
import { redraw } from "./place.js";

let acting = false;
let fading = 0;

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
function tell(message, tone) {
  clearTimeout(fading);
  const toast = h("div.toast", { class: tone }, h("p", {}, message), h("button.plain", { onclick: () => tell() }, "Close"));
  document.getElementById("notice")?.replaceChildren(...(message ? [toast] : []));
}
