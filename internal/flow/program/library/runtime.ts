// The plan's only way out: numbered requests to Lapwing, and their results.
import { type Difference, guard } from "./differences.ts";
import { current, inItem } from "./items.ts";
import type { Tools } from "./tools.d.ts";

declare const __host: {
  send(message: string): void;
  receive(handler: (message: string) => void): void;
  call<T>(head: string, args: unknown): Promise<T>;
  resolve(id: number, value: unknown): void;
  reject(id: number, reason: unknown): void;
};
const host = __host;
delete (globalThis as { __host?: unknown }).__host;

/** A call that failed, or a child run that did not succeed. */
export class CallError extends Error {
  override name = "CallError";
  /** Such as "denied" or "bad_result" or, for a child run, its cause: "impossible", "laps". */
  readonly code: string;
  /** The id of the child run, if it was one. */
  readonly run: string | undefined;
  constructor(message: string, code: string, run?: string) {
    super(message);
    this.code = code;
    this.run = run;
  }
}

type Mock<F> = F extends (args: infer A, ...rest: never[]) => Promise<infer R> ? R | ((args: NonNullable<A>) => R) : never;

/** What calls return in a dry run, and effects in a preview, as `export const mocks: Mocks`. A mock that throws fails its call. */
export type Mocks = { [S in keyof Tools]?: { [T in keyof Tools[S]]?: Mock<Tools[S][T]> } } & {
  infer?: (prompt: string) => unknown;
  agent?: (task: string) => unknown;
  sh?: (command: string) => { exit: number; output: string };
  ask?: (question: string) => string;
  approve?: (text: string) => boolean;
};

/** What a plan's file exports. */
export interface Plan<Output> {
  default(input: never): Output | Promise<Output>;
  verify?(output: NoInfer<Output>): boolean | Promise<boolean>;
  mocks?: Mocks;
}

interface Message {
  id: number;
  value?: unknown;
  error?: { message: string; code: string; run?: string };
  differences?: Difference[];
  /** Begins the message of each difference's error. */
  unfit?: string;
  dry?: boolean;
  bare?: boolean;
  /** In a preview, the tools whose calls are held. */
  held?: string[];
  /** Whether calls are to say which item of a map they are for. */
  items?: boolean;
  /** Present if every call waits for a person: whether maps may begin more of their items. */
  widen?: boolean;
}

let running = false;
let previewing = false;
let mocks: Record<string, unknown> | undefined;

/** Each `map` under way has here a way to begin more of its items, which reports whether it had any. */
export const wideners = new Set<() => boolean>();

/** Picks the user's stand-in for a request in a dry run, if there is one. */
type PickMock = (mocks: any, args: any) => unknown;

/** Makes one request. */
export function request<T>(op: string, args: unknown, pickMock?: PickMock): Promise<T> {
  return send(`"op":"${op}"`, args, pickMock);
}

/** Makes a request whose fields other than `args` are JSON already. */
export function send<T>(fields: string, args: unknown, pickMock?: PickMock): Promise<T> {
  if (current.item === undefined) return call(fields, args, pickMock);
  return inItem(call(`${fields},"item":${JSON.stringify(current.item)}`, args, pickMock));
}

function call<T>(fields: string, args: unknown, pickMock?: PickMock): Promise<T> {
  try {
    if (!running) throw new Error("calls belong inside the plan's default function, not at the top of its file");
    const mock = mocks && pickMock && JSON.stringify(pickMock(mocks, args));
    return host.call(mock ? `{${fields},"mock":${mock}}` : `{${fields}}`, args);
  } catch (error) {
    return Promise.reject(error);
  }
}

/** Set once the plan runs, if it has no mocks and names no items. The interpreter is slow to enter a function, so the commonest calls go straight to the host. */
export let sendUnmocked: (<T>(head: string, args: unknown) => Promise<T>) | undefined;

/** Runs a plan when the first message, which holds its input, arrives. */
export function start<Output>(plan: Plan<Output>): void {
  host.receive((text) => {
    const { id, value, error, differences, unfit, dry, bare, held, items, widen } = JSON.parse(text) as Message;
    if (!running) {
      running = true;
      if (items) current.item = "";
      previewing = held !== undefined;
      mocks = dry ? plan.mocks : held && mocksOf(held, plan.mocks);
      if (!mocks && !items) sendUnmocked = host.call;
      play(plan, value ?? (plan.default.length > 0 && !bare ? {} : undefined)).catch(fail);
      return;
    }
    if (widen !== undefined) {
      const widened = widen && [...wideners].filter((widener) => widener()).length > 0;
      host.send(`{"op":"widened","args":${widened}}`);
      return;
    }
    // A tool's result that fits its schema does not come here: the host settles its call.
    if (error) host.reject(id, new CallError(error.message, error.code, error.run));
    else if (differences) host.resolve(id, guard(value, differences, (problem) => new CallError(unfit + problem, "bad_result")));
    else host.resolve(id, value);
  });
}

/** Keeps the mocks of some tools, and of people. All else is real in a preview. */
function mocksOf(tools: string[], all: any = {}): Record<string, unknown> {
  const kept: any = { ask: all.ask, approve: all.approve };
  for (const tool of tools) {
    const [service, name] = [tool.slice(0, tool.indexOf(".")), tool.slice(tool.indexOf(".") + 1)];
    kept[service] = { ...kept[service], [name]: all[service]?.[name] };
  }
  return kept;
}

async function play<Output>(plan: Plan<Output>, input: unknown): Promise<void> {
  const output = await plan.default(input as never);
  const verify = previewing ? undefined : plan.verify; // it would look for effects that were held
  if (verify) host.send(`{"op":"verify"}`);
  const verified = verify && (await verify(output)) === true;
  host.send(JSON.stringify({ op: "return", args: { output, verified } }, whole));
}

/** Keeps JSON from making {} of what the plan returns. */
function whole(_: string, value: unknown): unknown {
  if (typeof value !== "object") return value;
  if (value instanceof Promise) throw new Error("the plan's output holds a promise; await it");
  if (value instanceof Error) return { ...value, message: value.message };
  return value instanceof Map ? Object.fromEntries(value) : value instanceof Set ? [...value] : value;
}

function fail(thrown: unknown): void {
  const error = thrown instanceof Error ? thrown : new Error(show(thrown));
  const code = error instanceof CallError ? String(error.code) : "";
  host.send(JSON.stringify({ op: "throw", args: { message: String(error.message), stack: String(error.stack ?? ""), code } }));
}

/** Puts any value in words. */
export function show(value: unknown): string {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value);
  } catch {
    return "an object that is not JSON";
  }
}
