import { current, inheritedNames, nameItems } from "./items.ts";
import { CallError, show, wideners } from "./runtime.ts";

export interface MapOptions {
  /** How many items are under way at once. The default is 8. */
  concurrency?: number;
}

export type Settled<R> = { ok: true; value: R } | { ok: false; error: Error };

type Each<T, R> = (item: T, index: number) => R | Promise<R>;

/** The results of a map with a hole for each item that was struck out. Its `map`, `slice` and the like give more of its kind. */
class WithStruck<R> extends Array<R> {
  override *entries(): Generator<[number, R], undefined> {
    for (const index of this.keys()) if (index in this) yield [index, this[index] as R];
  }
}

const isStruck = (error: Error): boolean => error instanceof CallError && error.code === "struck";

/**
 * Runs `each` on every item, and gives the results in the items' order. If any fail, the rest still run, and then it throws.
 * An item whose effect a person has struck off a preview's list leaves a hole in the results, so that the others keep their positions.
 * This function, `forEach`, `filter`, `reduce` and `entries` pass over it; `for...of` and an index give undefined.
 */
export async function map<T, R>(items: Iterable<T>, each: Each<T, R>, options?: MapOptions): Promise<R[]> {
  const { values, errors } = await fanOut(items, each, options);
  if (errors.size === 0) return values;
  const failures = [...errors].filter(([, error]) => !isStruck(error));
  if (failures.length === 0) return withHoles(values, errors);
  const [index, error] = failures.reduce((first, other) => (other[0] < first[0] ? other : first));
  const message = `${failures.length} of ${values.length} items failed; the first, at index ${index}: ${error.message}`;
  throw Object.assign(error instanceof CallError ? new CallError(message, error.code, error.run) : new Error(message), { stack: error.stack, cause: error });
}

function withHoles<R>(values: R[], struck: Map<number, Error>): R[] {
  const results = new WithStruck<R>(values.length);
  values.forEach((value, index) => {
    if (!struck.has(index)) results[index] = value;
  });
  const names = inheritedNames.get(values);
  if (names) inheritedNames.set(results, names);
  return results;
}

/** As `map`, but gives each item's value or error, and does not throw. */
map.settled = async function <T, R>(items: Iterable<T>, each: Each<T, R>, options?: MapOptions): Promise<Settled<R>[]> {
  const { values, errors } = await fanOut(items, each, options);
  return values.map((value, index) => {
    const error = errors.get(index);
    return error ? { ok: false, error } : { ok: true, value };
  });
};

async function fanOut<T, R>(items: Iterable<T>, each: Each<T, R>, { concurrency = 8 }: MapOptions = {}): Promise<{ values: R[]; errors: Map<number, Error> }> {
  if (!(concurrency >= 1)) throw new RangeError("map: concurrency must be 1 or more");
  const slots: unknown[] = [...items]; // each item gives way to its value
  const errors = new Map<number, Error>();
  if (items instanceof WithStruck) {
    for (const index of items.keys()) {
      if (!(index in items)) errors.set(index, new CallError("a person struck this item's earlier effect off the list", "struck"));
    }
  }
  const hasHoles = errors.size > 0;
  const outer = current.item;
  const names = outer === undefined ? undefined : nameItems(items, slots);
  let next = 0;
  let working = 0;
  let round = 0;
  const finished = Promise.withResolvers<void>();
  async function work(): Promise<void> {
    working++;
    const own = round; // a worker of an earlier round ends with its item
    while (next < slots.length && own === round) {
      const index = next++;
      if (hasHoles && errors.has(index)) continue;
      if (names) current.item = `${outer}${names[index]}`;
      try {
        slots[index] = await each(slots[index] as T, index);
      } catch (error) {
        errors.set(index, error instanceof Error ? error : new Error(show(error)));
      }
    }
    if (--working === 0) finished.resolve();
  }
  function begin(count: number): boolean {
    const any = next < slots.length;
    for (let n = 0; n < count && next < slots.length; n++) void work();
    current.item = outer;
    return any;
  }
  // Items that wait for a person give up their places, so that one request can have the effects of all.
  function widen(): boolean {
    round++;
    return begin(concurrency);
  }
  if (concurrency > 1) wideners.add(widen); // one at a time may be for the sake of the order
  if (begin(concurrency)) await finished.promise;
  wideners.delete(widen);
  current.item = outer;
  if (names) inheritedNames.set(slots, names);
  return { values: slots as R[], errors };
}
