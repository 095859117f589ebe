// The plan API. docs/reference/plans.md is its manual.
import { request, show } from "./runtime.ts";

export { CallError, type Mocks } from "./runtime.ts";
export { z, type Schema } from "./z.ts";
export { tools } from "./call.ts";
export { parseJSON } from "./json.ts";
export { infer, type Image, type InferOptions } from "./infer.ts";
export { map, type MapOptions, type Settled } from "./map.ts";
export { audit, type AuditOptions, type Audited, type Verdict } from "./audit.ts";
export { agent, bootstrap, loop, plan, type AgentOptions, type Budget, type LoopOptions, type LoopResult, type PlanOptions } from "./children.ts";
export { files, sh } from "./workspace.ts";

/** Waits for a person's signed yes or no. */
export function approve(text: string): Promise<boolean> {
  return request("approve", text, (mocks) => mocks.approve?.(text));
}

/** Waits for a person's signed answer. */
export function ask(question: string): Promise<string> {
  return request("ask", question, (mocks) => mocks.ask?.(question));
}

/** Waits for so many milliseconds, or for a span such as "90s" or "48h". */
export function sleep(duration: number | string): Promise<void> {
  return request("sleep", typeof duration === "number" ? `${duration}ms` : duration);
}

/** Puts a line in the run's log. */
export function log(...values: unknown[]): void {
  void request("log", values.map(show).join(" "));
}

/** The time, in milliseconds since 1970. It is journaled, so a resumed plan gets the same. */
export function now(): Promise<number> {
  return request("now", null);
}

/** A number from 0 up to 1. It is journaled too. */
export function random(): Promise<number> {
  return request("random", null);
}
