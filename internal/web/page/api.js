// The token is in localStorage, which unlike a cookie belongs to this port alone.

export const token = {
  get: () => localStorage.getItem("token"),
  /** @param {string} value */
  set: (value) => localStorage.setItem("token", value),
};

export class Unreachable extends Error {}
export class SignedOut extends Error {}

/** @param {string} path @param {RequestInit} [init] */
async function request(path, init) {
  const sent = token.get();
  if (!sent) throw new SignedOut();
  const response = await fetch("api/" + path, { ...init, headers: { Authorization: "Bearer " + encodeURIComponent(sent) } }).catch(() => {
    throw new Unreachable("The server did not answer.");
  });
  if (response.status === 401) {
    if (token.get() === sent) localStorage.removeItem("token");
    throw new SignedOut("That token is not this server’s. Each start of lapwing serve makes a new one.");
  }
  const body = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(body.error);
  return body;
}

/** @typedef {Record<string, string | number | undefined>} Query */

/** @param {Query} query */
export function search(query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return given.length ? "?" + new URLSearchParams(given.map(([key, value]) => [key, String(value)])) : "";
}

/** @template T @param {string} path @param {Query} [query] @returns {Promise<T>} */
export const get = (path, query = {}) => request(path + search(query));

/** @template T @param {string} path @param {object} body @returns {Promise<T>} */
export const post = (path, body) => request(path, { method: "POST", body: JSON.stringify(body) });

/** @param {string} id */
export const runPath = (id) => "runs/" + encodeURIComponent(id);

/** @type {Map<string, unknown>} */
const kept = new Map();

/** Gets, once, what cannot change. @template T @param {string} path @param {string} version @returns {Promise<T>} */
export async function getOnce(path, version) {
  const key = path + " " + version;
  if (kept.size > 16) kept.clear();
  if (!kept.has(key)) kept.set(key, await get(path));
  return /** @type {T} */ (kept.get(key));
}
