// The token is in localStorage, which unlike a cookie belongs to this port alone.

export const token = {
  get: () => localStorage.getItem("token"),
  /** @param {string} value */
  set: (value) => localStorage.setItem("token", value),
};

export class Unreachable extends Error {}
export class SignedOut extends Error {}

/** How long an answer may take, in milliseconds. An action may wait a minute for a run's owner. */
const patience = { GET: 20_000, POST: 90_000 };
/** What a proxy answers when the server behind it does not. */
const gatewayErrors = [502, 503, 504];

/** @param {string} path @param {Record<string, string>} headers @param {object} [sent] the body of a POST */
async function exchange(path, headers, sent) {
  const method = sent ? "POST" : "GET";
  const unanswered = new Unreachable(sent ? "The server did not answer. Look at the run before you try again: it may have been done." : "The server did not answer.");
  try {
    const response = await fetch("api/" + path, { method, headers, body: JSON.stringify(sent), signal: AbortSignal.timeout(patience[method]) });
    if (gatewayErrors.includes(response.status)) throw unanswered;
    const body = await (response.ok ? response.json() : response.json().catch(() => ({ error: response.statusText })));
    return { response, body };
  } catch {
    throw unanswered;
  }
}

/** @param {string} path @param {object} [sent] */
async function request(path, sent) {
  const used = token.get();
  if (!used) throw new SignedOut();
  const { response, body } = await exchange(path, { Authorization: "Bearer " + encodeURIComponent(used), Prefer: "return=minimal" }, sent);
  if (response.status === 401) {
    if (token.get() === used) localStorage.removeItem("token");
    throw new SignedOut("That token is not this server’s. Each start of lapwing serve makes a new one.");
  }
  if (!response.ok) throw new Error(body.error);
  return body;
}

/** Trades the code of a link for the token. @param {string} code */
export async function redeem(code) {
  const { response, body } = await exchange("sign-in", {}, { code });
  if (!response.ok) throw new Error(body.error);
  token.set(body.token);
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
export const post = (path, body) => request(path, body);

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
