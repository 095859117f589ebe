// All that a view shows follows from the address, so every state of it can be linked to.
import { search } from "./api.js";

export function place() {
  const [path, query = ""] = location.hash.slice(2).split("?");
  return { path, query: /** @type {Record<string, string | undefined>} */ (Object.fromEntries(new URLSearchParams(query))) };
}

/** Links to this view with parts of its query changed. @param {import("./api.js").Query} changes */
export const here = (changes) => "#/" + place().path + search({ ...place().query, ...changes });

/** @param {string} id @param {import("./api.js").Query} [query] */
export const toRun = (id, query = {}) => "#/runs/" + id + search(query);

export const redraw = () => dispatchEvent(new Event("redraw"));
