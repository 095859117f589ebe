import type * as api from "./api";

/** Remembers what a function of one string gives. Patterns are compiled on first use, since most calls need few. */
export function cached<T>(make: (key: string) => T): (key: string) => T {
  const made = new Map<string, T>();
  return (key) => {
    let value = made.get(key);
    if (made.size > 1000) made.clear();
    if (value === undefined) made.set(key, (value = make(key)));
    return value;
  };
}

const escape = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

const globParts: Record<string, string> = { "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" };

function translate(glob: string): string {
  return glob.replace(/\*\*\/|\*\*|\{[^{}]*\}|[^]/g, (part) =>
    part.length > 1 && part[0] === "{" ? `(?:${part.slice(1, -1).split(",").map(translate).join("|")})` : (globParts[part] ?? escape(part)),
  );
}

const glob = cached((text) => {
  const bare = text.replace(/\/$/, "");
  if (bare === "." || bare === "") return /^/;
  const start = bare.includes("/") ? "^" : "(?:^|/)";
  return new RegExp(start + translate(bare.replace(/^\.?\//, "")) + (bare === text ? "(?:/|$)" : "/"), "s");
});

export const matchesPath: typeof api.matchesPath = (path, globs) =>
  typeof globs === "string" ? glob(globs).test(path) : globs.some((one) => glob(one).test(path));

export function inScope<F extends { path: string }>(files: F[], scope: api.Scope = {}): F[] {
  const { in: within, except } = scope;
  if (within === undefined && except === undefined) return files;
  return files.filter(({ path }) => (within === undefined || matchesPath(path, within)) && (except === undefined || !matchesPath(path, except)));
}

const wildcard = cached((pattern) => new RegExp(`^${pattern.split("*").map(escape).join(".*")}$`, "s"));

export function matchesName(name: string, patterns: string | readonly string[] = []): boolean {
  if (typeof patterns === "string") return patterns === name || (patterns.includes("*") && wildcard(patterns).test(name));
  return patterns.some((pattern) => matchesName(name, pattern));
}

const literal = (char: string): string => `\\u{${char.codePointAt(0)!.toString(16)}}`;

/** One character of a glob, which a backslash may escape. */
const globChar = (part: string): string => literal(part.length > 1 ? part.replace(/^\\/, "") : part);

function toolGlobPart(part: string): string {
  if (part === "*") return ".*";
  if (part === "?") return ".";
  const set = /^\[(\^?)(.+)\]$/su.exec(part);
  return set ? `[${set[1]}${set[2].replace(/\\.|[^-]/gsu, globChar)}]` : globChar(part);
}

const toolGlob = cached((pattern) => new RegExp(`^${pattern.replace(/\\.|\[(?:\\.|[^\]\\])+\]|./gsu, toolGlobPart)}$`, "su"));

/** Matches a tool's name as spec.MatchesTool does. */
export function matchesTool(tool: string, patterns: string | readonly string[] = []): boolean {
  if (typeof patterns === "string") return patterns === tool || (/[*?[\\]/.test(patterns) && toolGlob(patterns).test(tool));
  return patterns.some((pattern) => matchesTool(tool, pattern));
}

/** Returns what matched. A pattern with the flag g must not remember where it stopped. */
export function find(text: string, pattern: RegExp | string): string | undefined {
  if (typeof pattern === "string") return text.includes(pattern) ? pattern : undefined;
  pattern.lastIndex = 0;
  return pattern.exec(text)?.[0];
}

/** Takes one item out of the group under a key, if any is wanted. */
export function take<T>(groups: Map<string, T[]>, key: string, wanted: (item: T) => boolean = () => true): T | undefined {
  const group = groups.get(key) ?? [];
  const at = group.findLastIndex(wanted);
  return at < 0 ? undefined : group.splice(at, 1)[0];
}
