// Serves a Checker. process.go has the other end of these messages.

import type * as api from "./api";
import { merge, type Merged } from "./combine";
import { type Difference, guard } from "./differences";
import { namedBy, watched, type Field, type Side } from "./fields";
import { History, memories, misfitMessage, recallFrom, type ToldCall } from "./history";
import { forbiddenPaths, type IgnoredFile, type WithIgnored } from "./ignored";
import { matchesPath, matchesTool } from "./match";
import { gather } from "./verdict";

declare const __host: { send(message: string): void; receive(handler: (message: string) => void): void };

/** What there is to judge. Trees go by number: 0 is before, 1 is after, and each commit has two more. */
interface Scene {
  id: number;
  only?: number; // the rule whose example this is
  skip?: number[]; // rules that do not apply here
  commands?: api.Command[];
  files?: api.File[];
  ignored?: IgnoredFile[];
  done?: boolean;
  commits?: (Omit<api.Commit, "files"> & { tree: number })[];
  call?: api.Call;
  history?: api.PastCall[]; // an example's own
}
interface Message { judge?: Scene; tell?: ToldCall[]; examples?: boolean; reply?: number; value?: unknown; error?: string; unknown?: boolean }
interface Found { rule: number; detail: string; ask?: boolean; stack?: string; unknown?: boolean }

/** What a request throws if the scene cannot answer it, as a dry run cannot read. The rule then gives no verdict. */
const unknown = new Error("it cannot be known here");

const mostShown = 10;
const send = (message: object): void => __host.send(JSON.stringify(message));

const waiting = new Map<number, { resolve(value: any): void; reject(error: Error): void }>();
let requests = 0;

function request<T>(scene: number, op: string, tree = 0, arg = "", args?: object): Promise<T> {
  send({ scene, request: ++requests, op, tree, arg, args });
  return new Promise((resolve, reject) => waiting.set(requests, { resolve, reject }));
}

function treeOf(scene: number, tree: number): api.Tree {
  return {
    read: (path) => request(scene, "read", tree, path),
    list: async (globs = ".") => (await request<string[]>(scene, "list", tree)).filter((path) => matchesPath(path, globs)),
    run: (command) => request(scene, "run", tree, command),
    dependencies: (path) => request(scene, "dependencies", tree, path),
    tests: (path) => request(scene, "tests", tree, path),
  };
}

type Watch = (value: unknown, tool: string, side: Side) => any;

/** Reads a tool. Each place that does not fit its schema is added to `misread` when it is read, since a rule may catch the error. */
async function lookUp(scene: number, tool: string, args: object, misread: string[]): Promise<unknown> {
  const { result, differences } = await request<{ result: unknown; differences?: Difference[] }>(scene, "lookUp", 0, tool, args);
  return guard(result ?? undefined, differences ?? [], (problem) => {
    misread.push(misfitMessage(tool, problem));
    return new Error(misread.at(-1));
  });
}

function contextOf(scene: number, tree: number, recall: api.Context["recall"], watch: Watch, misread: string[]): api.CallContext {
  return {
    before: treeOf(scene, tree),
    after: treeOf(scene, tree + 1),
    branch: () => request(scene, "branch"),
    read: ({ path }) => request(scene, "trusted", 0, path),
    recall,
    lookUp: async ({ tool }, args = {}) => watch(await lookUp(scene, tool, args, misread), tool, "result"),
  };
}

function judge(scene: Scene, checks: Merged[], history: History): void {
  const { id } = scene;
  const missed: Field[] = [];
  const misread: string[] = [];
  const watch: Watch = (value, tool, side) => (scene.only === undefined ? value : watched(value, { tool, side, path: [] }, missed));
  const watchCall = <T extends api.Call>(call: T): T => ({ ...call, args: watch(call.args, call.tool, "args") });
  const past = scene.history?.map((call) => ({ ...watchCall(call), result: watch(call.result, call.tool, "result") }));
  const recall = past ? recallFrom(past) : history.recall;
  const context: WithIgnored<api.CallContext> = { ...contextOf(id, 0, recall, watch, misread), ignored: scene.ignored };
  const subjects: { method: keyof Merged; subject: unknown; context: api.CallContext }[] = [];
  for (const command of scene.commands ?? []) subjects.push({ method: "command", subject: command, context });
  if (scene.files || scene.ignored) subjects.push({ method: "change", subject: scene.files ?? [], context });
  if (scene.files && scene.done) subjects.push({ method: "done", subject: scene.files, context });
  if (scene.call) subjects.push({ method: "call", subject: watchCall(scene.call), context });
  for (const { tree, ...commit } of scene.commits ?? []) {
    let files: Promise<api.File[]> | undefined;
    subjects.push({ method: "commit", subject: { ...commit, files: () => (files ??= request(id, "files", tree)) }, context: contextOf(id, tree, recall, watch, misread) });
  }

  const found: Found[] = [];
  const broke = (rule: number, error: unknown): void => {
    found.push({ rule, detail: error instanceof Error ? error.message : String(error), stack: (error as Error)?.stack ?? "", unknown: error === unknown });
  };
  const note = (rule: number, objections: api.Objection[]): void => {
    if (objections.length === 0) return;
    // Denials come last, so that one outweighs a question in the same words.
    const sorted = objections.toSorted((a, b) => Number(!a.ask) - Number(!b.ask));
    const distinct = [...new Map(sorted.map((objection) => [objection.detail, objection])).values()];
    for (const { detail, ask } of distinct.slice(0, mostShown)) found.push({ rule, detail, ask: ask === true });
    const rest = distinct.slice(mostShown);
    if (rest.length > 0) found.push({ rule, detail: `and ${rest.length} more, such as: ${rest.at(-1)!.detail}`, ask: rest.every(({ ask }) => ask === true) });
  };
  const methods = [...new Set(subjects.map(({ method }) => method))];
  const slow: Promise<void>[] = [];
  checks.forEach((check, rule) => {
    if ((scene.only !== undefined && scene.only !== rule) || scene.skip?.includes(rule) || !methods.some((method) => check[method])) return;
    try {
      const objections = gather(subjects.map((about) => check[about.method]?.(about.subject, about.context)));
      if (objections instanceof Promise) slow.push(objections.then((all) => note(rule, all), (error) => broke(rule, error)));
      else note(rule, objections);
    } catch (error) {
      broke(rule, error);
    }
  });
  Promise.all(slow).then(() => send({ scene: id, found, missed, misread: misread[0] }));
}

/** A rule's checks, shown only the calls that it applies to. */
function checksOf(rule: api.Rule | undefined): Merged {
  const checks = merge(rule?.check ?? []);
  const [judge, tools] = [checks.call, rule?.appliesTo?.tools];
  if (judge && tools?.length) checks.call = (call: api.Call, context) => (matchesTool(call.tool, tools) ? judge(call, context) : []);
  return checks;
}

export function serve(rules: (api.Rule | undefined)[]): void {
  const checks = rules.map(checksOf);
  const history = new History();
  send({
    rules: rules.map((rule, i) => ({
      sentence: String(rule?.sentence ?? ""),
      source: String(rule?.source ?? ""),
      judges: Object.keys(checks[i]),
      appliesTo: rule?.appliesTo,
      named: namedBy(rule),
    })),
    remembered: Object.freeze(memories).flatMap((memory) => memory.tools),
    forbiddenPaths: [...forbiddenPaths],
  });
  __host.receive((text) => {
    const message: Message = JSON.parse(text);
    if (message.tell) history.tell(message.tell);
    if (message.judge) judge(message.judge, checks, history);
    if (message.examples) send(rules.map((rule) => ({ deny: rule!.deny, ask: rule!.ask, allow: rule!.allow })));
    if (message.reply) {
      const { resolve, reject } = waiting.get(message.reply)!;
      waiting.delete(message.reply);
      if (message.error) reject(message.unknown ? unknown : new Error(message.error));
      else resolve(message.value ?? undefined);
    }
  });
}
