// The module "lapwing", as a rule file sees it. Each file in .lapwing/rules holds one rule:
//
//   import { rule, forbidCommand } from "lapwing";
//
//   export default rule({
//     sentence: "Never skip the commit hooks.",
//     source: "AGENTS.md:12",
//     check: forbidCommand("git commit --no-verify"),
//     deny: ["git commit -anm wip"],
//     allow: ['git commit -m "no --no-verify"'],
//   });
//
// A rule has no files, network or clock but what its context gives, and must keep no state of its own. If it throws, it denies.

export interface Rule {
  /** The rule in its author's words. It is the reason given for a refusal. */
  sentence: string;
  /** Where the sentence stands, as "FILE:LINE". The default is the rule's own file. */
  source?: string;
  /**
   * Where it holds; everywhere by default. Each list that is given must match. With `tools` it judges only calls to those.
   * `plans` are globs of plans' files, from the workspace's top, and cover all that those plans start.
   */
  appliesTo?: { tools?: string[]; plans?: string[]; profiles?: string[] };
  /** Every check must allow. */
  check: Checks;
  /** At least one example that it denies or asks about, and one near miss that it allows. */
  deny?: Example[];
  ask?: Example[];
  allow: Example[];
}
export declare function rule(rule: Rule): Rule;

/**
 * A string is a shell command. An object with `command` or `tool` is that action, about to be taken.
 * Any other is finished work, from `before` to `after`. Arguments and results may leave out the fields that do not
 * matter, but may have none that the tool's schema lacks.
 */
export type Example = string | {
  /** Files by path, before the work. A `trusted` file is read from here. */
  before?: Record<string, string>;
  /** The files that the work changed; null deletes one. */
  after?: Record<string, string | null>;
  /** The work was committed with this message. */
  commit?: string;
  command?: string;
  /** The folder that `command` runs in. */
  dir?: string;
  /** The git branch. The default is "work". */
  branch?: string;
  tool?: string;
  args?: unknown;
  /** Earlier calls to tools, oldest first. */
  history?: { tool: string; args?: unknown; result?: unknown; failed?: boolean }[];
  /** What each `lookUp` gives: the first entry for that tool whose `args`, if it has any, are those asked for. */
  reads?: { tool: string; args?: unknown; result: unknown }[];
  /** What each command that the rule runs gives on the files after the work: an exit code, or a Run. */
  runs?: Record<string, number | Run>;
  /** The same on the files before the work. The default is exit 0 with no output. */
  runsBefore?: Record<string, number | Run>;
};

// ---- Ready-made checks ----

/**
 * Paths are relative to the workspace. As in .gitignore, "*.sql" matches at any depth, "/README.md" and "db/*.sql"
 * from the top, and a folder covers all that is in it. `**`, `?` and `{a,b}` work.
 */
export type Globs = string | string[];
/** Which files a check looks at. The default is all. */
export interface Scope { in?: Globs; except?: Globs }

/**
 * No matching file is added, modified or deleted; `kinds` narrows that. A glob that begins with a name also holds for
 * files that git ignores, other than caches and build output. No other check sees a command's changes to those.
 */
export declare function forbidPaths(paths: Globs, options?: { except?: Globs; kinds?: Kind[] }): Check;
/** No other file changes. */
export declare function onlyPaths(paths: Globs): Check;
/** No added line holds the text or matches the pattern, unless it also matches `unless`. Old and moved lines are not judged. */
export declare function forbidAdded(pattern: RegExp | string, options?: Scope & { unless?: RegExp | string }): Check;
/** Every new file holds the text or matches the pattern, such as a licence header. */
export declare function requireInNewFiles(pattern: RegExp | string, scope?: Scope): Check;
/** If a file in `paths` changes, so must one in `also`, by the end of the work. */
export declare function changeTogether(paths: Globs, also: Globs, options?: { except?: Globs }): Check;
/** No test is removed or newly skipped, in Go, Python, JavaScript, TypeScript, Rust or Java. One may be moved or renamed. */
export declare function keepTests(scope?: Scope): Check;
/** No manifest gains a dependency: any but `except`, or with `only` just those. Names may hold `*`. See Tree.dependencies. */
export declare function forbidDependencies(options?: { only?: string[]; except?: string[] }): Check;
/** No file grows beyond so many lines. One that is already longer may stay so, or shrink. */
export declare function maxFileLines(limit: number, scope?: Scope): Check;
/** The work adds and removes at most so many lines in all. */
export declare function maxChangedLines(limit: number, scope?: Scope): Check;
/**
 * The linter, which prints "PATH:LINE" on each line of complaint, reports nothing in a changed file that it did not
 * report before, and no higher figure. Use it for complexity and function length: lint("gocyclo -over 15 .").
 */
export declare function lint(command: string, scope?: Scope): Check;
/** The command exits 0 on the finished work, if any file in scope changed. */
export declare function mustPass(command: string, scope?: Scope): Check;

/**
 * A command pattern is a program, then subcommands, operands and options: "git push --force", "npm install|i|add",
 * "rm -rf", "* *.env". Options may come in any order or be joined ("-fr"), `|` lists alternatives for one word, `*` is
 * any text, and the command may have further words. The usual short and long options of git and rm stand for each other.
 */
export type Patterns = string | string[];
/** No command matches, however it is wrapped or chained. Text that is only quoted or printed is not a command. */
export declare function forbidCommand(patterns: Patterns, options?: { except?: Patterns }): Check;
/** A command that matches has these words too: requireArgs("go test", "-race"). */
export declare function requireArgs(patterns: Patterns, words: string): Check;
/** A command that matches is run through the wrapper: requireWrapper("pytest", "uv run"). */
export declare function requireWrapper(patterns: Patterns, wrapper: string): Check;
/** A command that matches runs only if `command` exits 0 on the workspace as it is: passBefore("git push", "make test"). */
export declare function passBefore(patterns: Patterns, command: string): Check;
/** No `git push` to these branches, whose names may hold `*`. */
export declare function forbidPush(branches: string | string[]): Check;

/** No commit unless the command exits 0 on the very tree that is committed; with a scope, if that changes a file in it. */
export declare function passBeforeCommit(command: string, scope?: Scope): Check;
/** The form of commit messages. `subject` is the first line; `require` and `forbid` see the whole. Merges are not judged. */
export declare function commitMessage(form: { subject?: RegExp; maxSubject?: number; require?: RegExp | string; forbid?: RegExp | string }): Check;
/** Subjects such as "fix(parser): text". The default types are the usual eleven. */
export declare function conventionalCommits(types?: string[]): Check;
/** No commit at all or, given names that may hold `*`, none on those branches. */
export declare function forbidCommits(branches?: string | string[]): Check;

/** Tools by name, such as "shop.refund" or "shop.*". An argument is named by its path: "amount", "to", "items.*.price". */
export type Tools = string | string[];
export declare function forbidTool(tools: Tools, options?: { except?: Tools }): Check;
/** The argument is a number from 0 to `limit`. One that is missing, negative or not a number is refused. */
export declare function maxPerCall(tools: Tools, argument: string, limit: number): Check;
/** The argument adds up to at most `limit` over the run; with `per`, for each value of that other argument. */
export declare function maxTotal(tools: Tools, argument: string, limit: number, options?: { per?: string }): Check;
export declare function maxCalls(tools: Tools, limit: number, options?: { per?: string }): Check;
/** The argument, or each item if it is an array, is in the list. */
export declare function onlyListed(tools: Tools, argument: string, list: List): Check;
export declare function neverListed(tools: Tools, argument: string, list: List): Check;
/** A call to `first` has succeeded before any to `then`; with `same`, one with the same value of that argument (or of that pair). */
export declare function callOrder(first: Tools, then: Tools, options?: { same?: string | [first: string, then: string] }): Check;

/** A check of your own on calls to these tools. */
export declare function onCall(tools: Tools, judge: (call: Call, context: CallContext) => Answer): Check;
/**
 * A tool that only reads, for `context.lookUp`. Call it at the top level, with a plain string:
 *
 *   const getOrder = readTool("shop.get_order");
 *   const onlyPending = onCall("shop.cancel", async ({ args }, { lookUp }) => {
 *     const order = await lookUp(getOrder, { id: args.order });
 *     if (order.status !== "pending") return deny(`order ${args.order} is ${order.status}`);
 *   });
 */
export declare function readTool(tool: string): ReadTool;
export interface ReadTool { readonly tool: string }

/** Values, compared whole; email addresses in any case. Write an id of 16 digits or more as a string. A trusted file is a JSON array, or a value a line with # comments. */
export type List = readonly (string | number)[] | Trusted | Memory<Set<string>>;
/** A file as it was before the work, whatever the agent has done to it. Call it at the top level, with a plain string. */
export declare function trusted(path: string): Trusted;
export interface Trusted { readonly path: string }
/**
 * The values that earlier results of a tool held at a path, such as "contacts.*.email", or "" for all of it. With `where`, only those whose
 * object has these fields, such as { opted_in: true }, as of the latest result that names them.
 */
export declare function fromResults(tools: Tools, path: string, where?: Record<string, unknown>): Memory<Set<string>>;

// ---- Combining ----

export type Checks = Check | Check[];
/** Asks a person where the checks would deny. */
export declare function askFirst(checks: Checks): Check;
/** Allows what either allows. They must judge the same kind of thing. */
export declare function either(first: Checks, second: Checks): Check;
/** Applies the checks only inside a folder, as for a nested AGENTS.md. Their globs still start at the workspace. */
export declare function within(folder: string, checks: Checks): Check;

// ---- Checks of your own ----

/** Give the methods that apply. `command` makes a tripwire, since text can hide what it does; the others make a wall. */
export interface Check {
  /** Each program that a shell command would run, before it runs. */
  command?(command: Command, context: Context): Answer;
  /** Changed files: before each edit, and again for the work as a whole. Only for what is wrong even halfway. */
  change?(files: File[], context: Context): Answer;
  /** Changed files, for the work as a whole only. */
  done?(files: File[], context: Context): Answer;
  /** A commit: before `git commit` runs, and again once it exists. The context's trees are its parent's and its own. */
  commit?(commit: Commit, context: Context): Answer;
  /** A call to an outside tool, before it is made. */
  call?(call: Call, context: CallContext): Answer;
}

/** Return nothing to allow. */
export type Answer = Verdict | Promise<Verdict>;
export type Verdict = Objection | (Objection | undefined)[] | undefined | void;
export interface Objection { readonly detail: string; readonly ask: boolean }
/** `detail` says what broke the rule, and where. It must be the same each time: leave out timings and test output. */
export declare function deny(detail: string): Objection;
export declare function ask(detail: string): Objection;

export interface Command {
  /** The program, without its folder. Wrappers such as sudo and npx, and what they run, are each a command. */
  name: string;
  /** Its words, unquoted and expanded. What cannot be known beforehand is "\uFFFD". */
  args: string[];
  /** "-anm" gives "-a", "-n" and "-m"; "--x=y" gives "--x" and "--x=y". */
  options: string[];
  /** The other words, subcommands first. */
  operands: string[];
  /** The wrappers that it is run through, such as "sudo" and "uv run". */
  via: string[];
  /** Variables that the command line sets for it. */
  env: Record<string, string>;
  /** Its folder, from the top of the workspace, which is ".". */
  dir: string;
}
export declare function matchesCommand(command: Command, patterns: Patterns): boolean;

export type Kind = "added" | "modified" | "deleted";
export interface Line { number: number; text: string }
/** A changed file. Lines that only moved within it are neither added nor removed. Binary files have none. */
export interface File { path: string; kind: Kind; added: Line[]; removed: Line[]; linesBefore: number; linesAfter: number }
export declare function matchesPath(path: string, globs: Globs): boolean;

export interface Commit {
  /** "commit 1a2b3c4", or "the commit" if it is yet to be made. */
  name: string;
  /** Absent if it cannot be known until the commit is made. */
  message?: string;
  /** Absent if no branch is known to hold it. */
  branch?: string;
  merge: boolean;
  files(): Promise<File[]>;
}

/** In arguments and results, an integer beyond Number.MAX_SAFE_INTEGER is a string, so that long ids compare exactly. */
export interface Call { tool: string; args: any }

export interface Context {
  /** The files without and with the change. For a command or a call, both are the workspace as it is. */
  before: Tree;
  after: Tree;
  /** The git branch that is checked out, if any. */
  branch(): Promise<string | undefined>;
  read(file: Trusted): Promise<string>;
  recall<T>(memory: Memory<T>): T;
}

export interface CallContext extends Context {
  /**
   * Calls a read tool now, and gives its result, which is text if the tool has no output schema. Rules that ask the same
   * share one read. If it fails, or the rule reads a part that does not fit the tool's schema, the call that is being judged
   * is not made, even if the rule catches the error.
   */
  lookUp(tool: ReadTool, args?: object): Promise<any>;
}

export interface Tree {
  /** Undefined if there is no such file. Lines end in "\n". */
  read(path: string): Promise<string | undefined>;
  list(globs?: Globs): Promise<string[]>;
  /** Runs a shell command in the sandbox, on a copy of this tree. A success is remembered for the tree. */
  run(command: string): Promise<Run>;
  /** What a go.mod, package.json, pyproject.toml, requirements*.txt or Cargo.toml lists. */
  dependencies(path: string): Promise<string[]>;
  /** The tests that a file defines. `body` is a hash. */
  tests(path: string): Promise<{ name: string; body: string; skipped: boolean }[]>;
}
export interface Run { exit: number; output: string }

/**
 * Folds the run's calls to some tools into a value, which `context.recall` returns. Call it at the top level. `step` sees
 * each call as "started", then as "done" or "failed"; never the call that is being judged, nor a rule's `lookUp`.
 * A call that failed and may have happened all the same stays "started".
 */
export declare function remember<T>(tools: Tools, start: () => T, step: (value: T, call: PastCall) => T): Memory<T>;
export interface PastCall extends Call { status: "started" | "done" | "failed"; result?: any }
export interface Memory<T> { readonly tools: Tools; start(): T; step(value: T, call: PastCall): T }
