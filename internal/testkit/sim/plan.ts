// Carries out a job of the simulation. See plan.go.
import { agent, ask, log, loop, map, plan, sleep, tools, type Budget } from "lapwing";

interface Job {
  name: string;
  steps: Step[];
  width: number;
  strict: boolean;
  verifies: boolean;
  wording?: string;
}

interface Step {
  name: string;
  tool: string;
  millis: number;
  twice: boolean;
  shared: boolean;
  retried: boolean;
  reads: boolean;
  echoes: boolean;
  fallsBack: boolean;
  uses: string[];
  budget: Budget;
  input: Job;
}

type Tool = (order: { step: string; data?: unknown; wording?: string }, options?: { once: string }) => Promise<unknown>;

async function take(step: Step, job: Job): Promise<unknown> {
  const { name, tool, millis, twice, shared, retried, reads, echoes, fallsBack, uses, budget, input } = step;
  switch (tool) {
    case "wait":
      return sleep(millis);
    case "sleep":
      return sleep(61_000 + millis); // long enough to park
    case "ask":
      return ask(name);
    case "note":
      return log(name);
    case "plan": {
      const child = () => plan({ source: JSON.stringify(uses) }, input, { budget });
      return retried ? child().catch(child) : child();
    }
    case "agent":
      return agent(name, { uses, budget });
    case "loop":
      return loop({ prompt: name, until: name });
  }
  const shop = (tools as Record<string, Record<string, Tool>>).shop;
  const call = shop[tool.slice("shop.".length)];
  const data = reads || echoes ? await shop.read({ step: name }).catch(() => "unread") : undefined;
  const order = { step: name, data: reads ? data : undefined, wording: job.wording };
  if (shared) {
    const sibling = () => plan({ source: JSON.stringify([tool]) }, { ...job, steps: [{ ...step, shared: false }] });
    return Promise.all([sibling(), sibling(), shop.read({ step: name }).then(() => call(order, { once: name }))]);
  }
  if (twice) return Promise.all([1, 2].map(() => call(order, { once: name })));
  let result: unknown;
  try {
    result = await call(order);
  } catch (error) {
    if (!fallsBack || !(error as Error).message.endsWith("refused")) throw error;
    return (tool === "shop.opaque" ? shop.lookup : shop.opaque)(order);
  }
  return echoes && data === "changed" ? call(order) : result; // only a signed list keeps that from happening
}

export default async function (job: Job): Promise<{ results: unknown[]; verifies: boolean }> {
  const results: unknown[] = []; // in the order that they came
  const each = async (step: Step): Promise<void> => {
    results.push(await take(step, job).catch((error: Error) => (job.strict ? Promise.reject(error) : error.message)));
  };
  await map(job.steps, each, { concurrency: job.width });
  return { results, verifies: job.verifies };
}

export function verify(output: { verifies: boolean }): boolean {
  return output.verifies;
}
