// Adds up the amounts of a list's effects exactly. No amount is ever a floating-point number.

/** @typedef {{effects: number, sums: Map<string, Map<number, bigint>>}} Total */

/**
 * Counts and sums, by tool, the effects that are not struck out.
 * @param {Api.EffectRow[]} effects @param {Set<number>} struck their numbers, from 1
 * @returns {Map<string, {effects: number, sums: Map<string, string>}>}
 */
export function totals(effects, struck) {
  /** @type {Map<string, Total>} */
  const byTool = new Map();
  effects.forEach(({ tool, amounts }, i) => {
    const total = byTool.get(tool) ?? { effects: 0, sums: new Map() };
    byTool.set(tool, total);
    const kept = !struck.has(i + 1);
    if (kept) total.effects++;
    for (const [field, amount] of Object.entries(amounts ?? {})) {
      // Amounts are added by their number of places, so that one very long fraction makes no other long.
      const byPlaces = total.sums.get(field) ?? new Map();
      total.sums.set(field, byPlaces);
      const [whole, fraction = ""] = amount.split(".");
      if (kept) byPlaces.set(fraction.length, (byPlaces.get(fraction.length) ?? 0n) + BigInt(whole + fraction));
    }
  });
  return new Map([...byTool].map(([tool, total]) => [tool, {
    effects: total.effects,
    sums: new Map([...total.sums].map(([field, byPlaces]) => [field, written(byPlaces)])),
  }]));
}

/** Writes a sum, such as "1,200.35". @param {Map<number, bigint>} byPlaces */
function written(byPlaces) {
  const places = Math.max(0, ...byPlaces.keys());
  let units = 0n;
  for (const [own, sum] of byPlaces) units += sum * 10n ** BigInt(places - own);
  const digits = String(units < 0n ? -units : units).padStart(places + 1, "0");
  const point = digits.length - places;
  return (units < 0n ? "-" : "") + BigInt(digits.slice(0, point)).toLocaleString("en-US") + (places ? "." + digits.slice(point) : "");
}
