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

/** Links to the requests of a run. @param {string} id */
export const toRequests = (id) => "#/requests/" + id;

/**
 * Links to this view with a row of a list opened, or closed again. A list that follows its newest items
 * holds still while a row is open, and only then.
 * @param {string} row @param {number} from where the list's page begins
 */
export function toggleRow(row, from) {
  const { query } = place();
  const follows = query.from === undefined || query.held !== undefined;
  if (query.open === row) return here({ open: undefined, held: undefined, from: follows ? undefined : from });
  return here({ open: row, held: follows ? 1 : undefined, from });
}

export const redraw = () => dispatchEvent(new Event("redraw"));
