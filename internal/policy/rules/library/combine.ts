import type * as api from "./api";
import type { WithIgnored } from "./ignored";
import { ask, gather, many, type Objections } from "./verdict";

export const methods = ["command", "change", "done", "commit", "call"] as const;
export type Method = (typeof methods)[number];
type Judge = (subject: any, context: api.CallContext) => Objections;
export type Merged = Partial<Record<Method, Judge>>;

export function merge(checks: api.Checks): Merged {
  const merged: Merged = {};
  const all = many(checks);
  for (const method of methods) {
    const having = all.filter((check) => check?.[method]);
    if (having.length === 1) merged[method] = (subject, context) => gather([having[0][method]!(subject, context)]);
    if (having.length > 1) merged[method] = (subject, context) => gather(having.map((check) => check[method]!(subject, context)));
  }
  return merged;
}

function wrap(checks: Merged, around: (judge: Judge, method: Method) => Judge): Merged {
  return Object.fromEntries(Object.entries(checks).map(([method, judge]) => [method, around(judge, method as Method)]));
}

export const askFirst: typeof api.askFirst = (checks) =>
  wrap(merge(checks), (judge) => (subject, context) => {
    const soften = (found: api.Objection[]): api.Objection[] => found.map(({ detail }) => ask(detail));
    const found = judge(subject, context);
    return found instanceof Promise ? found.then(soften) : soften(found);
  });

/** Judges files only once the work is done. */
function whenDone({ change, done, ...rest }: Merged): Merged {
  return { ...rest, ...merge([{ done: change }, { done }]) };
}

export const either: typeof api.either = (first, second) => {
  let [a, b] = [merge(first), merge(second)];
  if (a.done || b.done) [a, b] = [whenDone(a), whenDone(b)];
  if (methods.some((method) => !a[method] !== !b[method])) {
    throw new Error("either() needs checks that judge the same kind of thing: commands, files, commits or calls");
  }
  return wrap(a, (judge, method) => async (subject, context) => {
    const one = await judge(subject, context);
    const other = one.length > 0 ? await b[method]!(subject, context) : [];
    if (other.length === 0) return [];
    return [one, other].find((found) => found.every((objection) => objection.ask)) ?? [...one, ...other];
  });
};

export const within: typeof api.within = (folder, checks) => {
  const top = folder.replace(/^\.?\/|\/$|^\.$/g, "");
  const inside = (path: string): boolean => top === "" || `${path}/`.startsWith(`${top}/`);
  const ours = <F extends { path: string }>(files: F[]): F[] => files.filter((file) => inside(file.path));
  return wrap(merge(checks), (judge, method): Judge => {
    switch (method) {
      case "call":
        return judge;
      case "command":
        return (command: api.Command, context) => (inside(command.dir) ? judge(command, context) : []);
      case "commit":
        return async (commit: api.Commit, context) => {
          const files = ours(await commit.files());
          return files.length > 0 ? judge({ ...commit, files: async () => files }, context) : [];
        };
      default:
        return (files: api.File[], context: WithIgnored<api.CallContext>) => {
          const inner: WithIgnored<api.CallContext> = { ...context, ignored: ours(context.ignored ?? []) };
          const changed = ours(files).length > 0 || (method === "change" && inner.ignored!.length > 0);
          return changed ? judge(ours(files), inner) : [];
        };
    }
  });
};
