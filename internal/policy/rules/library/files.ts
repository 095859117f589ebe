import type * as api from "./api";
import { holdIgnored, type WithIgnored } from "./ignored";
import { find, inScope, matchesPath, take } from "./match";
import { brief, deny, many } from "./verdict";

export const forbidPaths: typeof api.forbidPaths = (paths, { except, kinds } = {}) => {
  const named = holdIgnored(many(paths));
  return {
    change: (files, context?: WithIgnored<api.Context>) =>
      [...inScope(files, { in: paths, except }), ...inScope(context?.ignored ?? [], { in: named, except })]
        .filter((file) => kinds?.includes(file.kind) ?? true)
        .map((file) => deny(`${file.path} is ${file.kind}`)),
  };
};

export const onlyPaths: typeof api.onlyPaths = (paths) => forbidPaths(".", { except: paths });

export const forbidAdded: typeof api.forbidAdded = (pattern, options = {}) => ({
  change(all) {
    const { unless } = options;
    const hit = ({ text }: api.Line): boolean => find(text, pattern) !== undefined && (unless === undefined || find(text, unless) === undefined);
    const files = inScope(all, options);
    const hits = files.flatMap((file) => file.added.filter(hit).map((line) => ({ file, line })));
    if (hits.length === 0) return;
    const moved = Map.groupBy(files.flatMap((file) => file.removed.filter(hit)), (line) => line.text.trim());
    // Only a little is quoted, since what a rule looks for may be a credential.
    return hits
      .filter(({ line }) => !take(moved, line.text.trim()))
      .map(({ file, line }) => deny(`${file.path}:${line.number} adds \`${brief(find(line.text, pattern)!, 16)}\``));
  },
});

export const requireInNewFiles: typeof api.requireInNewFiles = (pattern, scope) => ({
  change: (files, { after }) =>
    Promise.all(
      inScope(files, scope)
        .filter((file) => file.kind === "added" && file.linesAfter > 0)
        .map(async ({ path }) => (find((await after.read(path)) ?? "", pattern) === undefined ? deny(`the new file ${path} lacks ${pattern}`) : undefined)),
    ),
});

export const changeTogether: typeof api.changeTogether = (paths, also, { except } = {}) => ({
  done(files) {
    const [first] = inScope(files, { in: paths, except }).filter((file) => !matchesPath(file.path, also));
    if (first && inScope(files, { in: also }).length === 0) return deny(`${first.path} is ${first.kind}, but nothing in ${many(also).join(" or ")} has changed`);
  },
});

export const maxFileLines: typeof api.maxFileLines = (limit, scope) => ({
  change: (files) =>
    inScope(files, scope)
      .filter((file) => file.linesAfter > Math.max(limit, file.linesBefore))
      .map((file) => deny(`${file.path} grows to ${file.linesAfter} lines, over the limit of ${limit}`)),
});

export const maxChangedLines: typeof api.maxChangedLines = (limit, scope) => ({
  done(files) {
    const total = inScope(files, scope).reduce((sum, file) => sum + file.added.length + file.removed.length, 0);
    if (total > limit) return deny(`${total} lines have changed, over the limit of ${limit}`);
  },
});
