export function percent(part, whole) {
  return Math.round((100 * part) / whole);
}
