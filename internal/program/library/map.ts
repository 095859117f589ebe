import { CallError } from "./runtime.ts";

export interface MapOptions {
  /** How many items are under way at once. The default is 8. */
  concurrency?: number;
}

export type Settled<R> = { ok: true; value: R } | { ok: false; error: Error };

type Each<T, R> = (item: T, index: number) => R | Promise<R>;

/** Runs `each` on every item, and gives the results in the items' order. If any fail, the rest still run, and then it throws. */
export async function map<T, R>(items: Iterable<T>, each: Each<T, R>, options?: MapOptions): Promise<R[]> {
  const all = await settled(items, each, options);
  const failures = all.flatMap((result, index) => (result.ok ? [] : [{ index, error: result.error }]));
  if (failures[0]) {
    const { index, error } = failures[0];
    const message = `${failures.length} of ${all.length} items failed; the first, at index ${index}: ${error.message}`;
    throw Object.assign(error instanceof CallError ? new CallError(message, error.code, error.run) : new Error(message), { stack: error.stack, cause: error });
  }
  return all.map((result) => (result as { value: R }).value);
}

/** As `map`, but gives each item's value or error, and does not throw. */
map.settled = settled;

async function settled<T, R>(items: Iterable<T>, each: Each<T, R>, { concurrency = 8 }: MapOptions = {}): Promise<Settled<R>[]> {
  if (!(concurrency >= 1)) throw new RangeError("map: concurrency must be 1 or more");
  const list = [...items];
  const results = new Array<Settled<R>>(list.length);
  let next = 0;
  async function work(): Promise<void> {
    while (next < list.length) {
      const index = next++;
      try {
        results[index] = { ok: true, value: await each(list[index] as T, index) };
      } catch (error) {
        results[index] = { ok: false, error: error instanceof Error ? error : new Error(String(error)) };
      }
    }
  }
  await Promise.all(Array.from({ length: Math.min(concurrency, list.length) }, work));
  return results;
}
