// A preview and its real run must agree on which item of a `map` a call is for, though items end in
// another order. Only then does each item get its own random numbers, replies and struck entries.

/** `item` names the item whose code is running, within those of the maps around it. It is undefined in a run with no preview. */
export const current: { item?: string } = {};

/** Has the code that awaits a call go on as the item that made it. Each result has a turn of its own, so nothing comes between. */
export function inItem<T>(call: Promise<T>): Promise<T> {
  const { item } = current;
  return call.finally(() => (current.item = item));
}

/** The results of a map keep the names of its items, since a preview makes their ids up. */
export const inheritedNames = new WeakMap<object, string[]>();

/** Names items by their `id` or their own value, which outlast a change in the data, and by their number among those alike. */
export function nameItems(source: object, items: unknown[]): string[] {
  const inherited = inheritedNames.get(source);
  if (inherited?.length === items.length) return inherited;
  const counts = new Map<string, number>();
  return Array.from(items, (item) => {
    const id = typeof item === "object" && item ? Object.getOwnPropertyDescriptor(item, "id")?.value : item;
    const label = typeof id === "string" || typeof id === "number" ? String(id).slice(0, 200) : "";
    const count = (counts.get(label) ?? 0) + 1;
    counts.set(label, count);
    return `/${label}#${count}`;
  });
}
