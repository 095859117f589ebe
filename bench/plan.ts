import { map, tools } from "lapwing";
export const uses = ["shop.refund"];

export default async function (calls: number): Promise<number> {
  const orders = Array.from({ length: calls }, (_, index) => `o${index + 1}`);
  const receipts = await map(orders, (order) => tools.shop.refund({ order, amount: 1999 }), { concurrency: 64 });
  return receipts.reduce((sum, receipt) => sum + receipt.amount, 0);
}
