import { act, busy } from "./act.js";
import { post, runPath } from "./api.js";
import { h, typed } from "./dom.js";
import { when } from "./parts.js";

/**
 * A box from which to steer the agents of a run, with what they have been told so far.
 * @param {string} id @param {string} label @param {Api.Steer[]} steers
 */
export function steerBox(id, label, steers) {
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.target);
    const { text } = typed(event);
    act(async () => {
      /** @type {Api.Steered} */
      const steered = await post(runPath(id) + "/steer", { text });
      form.reset();
      return [steered.when, steered.warning].filter(Boolean).join(" ");
    });
  }
  return h("div.steer", { "data-key": label },
    h("form", { onsubmit },
      h("textarea", { name: "text", required: true, rows: 1, "aria-label": label, placeholder: "Add to the task…" }),
      h("button", { "aria-disabled": busy() }, label)),
    steers.length > 0 && steerList(id, steers));
}

/** @param {string} id of the run that is being shown @param {Api.Steer[]} steers */
export const steerList = (id, steers) =>
  h("ul.steers", {}, steers.map((steer) => h("li", {},
    h("q", {}, steer.text),
    h("span.quiet", {},
      steer.run !== id && `to “${steer.title || steer.run}” · `,
      steer.at && [when(steer.at), " · "],
      steer.seen ? "given to an agent" : h("span.warn", {}, "no agent has received it")))));
