// Changes to files that git ignores, which only forbidPaths sees. ignored.go chooses them.

import type * as api from "./api";

export type IgnoredFile = Pick<api.File, "path" | "kind">;
export type WithIgnored<C> = C & { ignored?: IgnoredFile[] };

/** Lapwing asks once, when the rules have loaded, how the forbidden paths begin. */
export const forbiddenPaths = new Set<string>();

/** The part of a glob before any wildcard. It is empty for one such as "*.js" or ".", which names no place. */
const namedPart = (glob: string): string => /^[^*?{]*/.exec(glob.replace(/^(\.?\/|\*\*\/|\.$)+/, ""))![0];

/** Returns the globs that hold for ignored files too. */
export function holdIgnored(globs: readonly string[]): string[] {
  const named = globs.filter((glob) => namedPart(glob) !== "");
  for (const glob of named) forbiddenPaths.add(namedPart(glob));
  return named;
}
