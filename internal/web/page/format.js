/** @param {number} n */
export const whole = (n) => n.toLocaleString("en-US");

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} n */
export const compact = (n) => n.toLocaleString("en-US", { notation: "compact" });

/** @param {number} usd */
export const dollars = (usd) => "$" + usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2);

/** @param {number} seconds */
export function span(seconds) {
  const s = Math.round(seconds);
  if (seconds < 1) return `${Math.round(seconds * 1000)}ms`;
  if (s < 60) return `${s < 10 ? Number(seconds.toFixed(1)) : s}s`;
  return s < 3600 ? `${Math.floor(s / 60)}m ${s % 60}s` : `${Math.floor(s / 3600)}h ${Math.floor(s / 60) % 60}m`;
}

/** @param {{cost_usd: number, tokens: number}} used */
export const spend = (used) => (used.cost_usd ? dollars(used.cost_usd) : used.tokens ? compact(used.tokens) + " tokens" : "");

/** A time of day, with its date unless that is today. @param {string} iso */
export function clock(iso) {
  const at = new Date(iso);
  const day = at.toDateString() === new Date().toDateString() ? "" : at.toLocaleDateString("en-US", { month: "short", day: "numeric" }) + ", ";
  return day + at.toLocaleTimeString("en-GB");
}

/** @param {string} iso */
export function ago(iso) {
  const minutes = Math.floor((Date.now() - Date.parse(iso)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : clock(iso).slice(0, -3);
}

/** Gives a text a capital, unless it begins with a name such as shop.mail. @param {string} text */
export const asSentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());

/** Turns a name such as needs_human into "Needs human". @param {string} name */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
