// Makes the calls of plan.ts, and keeps none of their results. Then it may ask for some approvals.
import { approve, tools } from "lapwing";
export const uses = ["shop.refund"];

export default async function ({ calls, approvals }: { calls: number; approvals: number }): Promise<number> {
  let begun = 0;
  let sum = 0;
  async function work(): Promise<void> {
    while (begun < calls) {
      const receipt = await tools.shop.refund({ order: `o${++begun}`, amount: 1999 });
      sum += receipt.amount;
    }
  }
  await Promise.all(Array.from({ length: 64 }, work));
  await Promise.all(Array.from({ length: approvals }, (_, index) => approve(`Question ${index + 1}?`)));
  return sum;
}
