import type * as api from "./api";
import { matchesName } from "./match";
import { many } from "./verdict";

/** The tools whose calls some rule wants to hear of. Lapwing asks once, when the rules have loaded. */
export const remembered = new Set<string>();

export const remember: typeof api.remember = (tools, start, step) => {
  if (Object.isFrozen(remembered)) throw new Error("remember() belongs at the top level of the file, not in a check");
  for (const tool of many(tools)) remembered.add(tool);
  return { tools, start, step };
};

/** Each memory sees each call once, so a judgement costs no more late in a run than early. */
export class History {
  calls: api.PastCall[];
  folds = new Map<object, { value: unknown; seen: number }>();

  constructor(calls: api.PastCall[]) {
    this.calls = calls;
  }

  recall<T>(memory: api.Memory<T>): T {
    const fold = this.folds.get(memory) ?? { value: memory.start(), seen: 0 };
    this.folds.set(memory, fold);
    for (; fold.seen < this.calls.length; fold.seen++) {
      const call = this.calls[fold.seen];
      if (matchesName(call.tool, memory.tools)) fold.value = memory.step(fold.value as T, call);
    }
    return fold.value as T;
  }
}
