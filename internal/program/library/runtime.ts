// The plan's only way out: numbered requests to Lapwing, and their results.
import type { Tools } from "./tools.d.ts";

declare const __host: { send(message: string): void; receive(handler: (message: string) => void): void };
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

/** What calls return in a dry run, as `export const mocks: Mocks`. A mock that throws fails its call. */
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
  dry?: boolean;
}

const waiting = new Map<number, (message: Message) => void>();
let last = 0;
let running = false;
let mocks: Record<string, unknown> | undefined;

/** Makes one request. In a dry run, `mock` picks the user's stand-in for it, if there is one. */
export function request<T>(op: string, args: unknown, more?: { tool?: string; once?: string; mock?: (mocks: any) => unknown }): Promise<T> {
  return new Promise((resolve, reject) => {
    if (!running) throw new Error("calls belong inside the plan's default function, not at the top of its file");
    const mock = mocks && more?.mock?.(mocks);
    const id = ++last;
    host.send(JSON.stringify({ id, op, args, tool: more?.tool, once: more?.once, mock }));
    waiting.set(id, ({ value, error }) => (error ? reject(new CallError(error.message, error.code, error.run)) : resolve(value as T)));
  });
}

/** Runs a plan when the first message, which holds its input, arrives. */
export function start<Output>(plan: Plan<Output>): void {
  host.receive((text) => {
    const message = JSON.parse(text) as Message;
    if (message.id === 0) {
      running = true;
      mocks = message.dry ? plan.mocks : undefined;
      play(plan, message.value ?? (plan.default.length > 0 ? {} : undefined)).catch(fail);
    } else {
      const settle = waiting.get(message.id);
      waiting.delete(message.id);
      settle?.(message);
    }
  });
}

async function play<Output>(plan: Plan<Output>, input: unknown): Promise<void> {
  const output = await plan.default(input as never);
  const verified = plan.verify && (await plan.verify(output)) === true;
  host.send(JSON.stringify({ op: "return", args: { output, verified } }));
}

function fail(thrown: unknown): void {
  const error = thrown instanceof Error ? thrown : new Error(typeof thrown === "string" ? thrown : JSON.stringify(thrown));
  const code = error instanceof CallError ? error.code : "";
  host.send(JSON.stringify({ op: "throw", args: { message: error.message, stack: error.stack, code } }));
}
