// Refunds a customer's damaged orders, once a person has approved the total.
import { approve, infer, map, tools, z, type Mocks } from "lapwing";
export const uses = ["shop.orders", "shop.refund"];

const Judgement = z.object({ damaged: z.boolean() });

export default async function (input: { customer: string }): Promise<{ refunded: string[] }> {
  const { orders } = await tools.shop.orders({ customer: input.customer });
  const judged = await map(orders, async (order) => ({
    ...order,
    ...(await infer(`Does this note say that the goods were damaged?\n\n${order.note}`, Judgement)),
  }));
  const damaged = judged.filter((order) => order.damaged);
  const ids = damaged.map((order) => order.id);
  const cents = damaged.reduce((sum, order) => sum + order.amount, 0);
  if (ids.length === 0 || !(await approve(`Refund $${(cents / 100).toFixed(2)} for ${ids.join(", ")}?`))) {
    return { refunded: [] };
  }
  await map(ids, (order) => tools.shop.refund({ order }, { once: order }));
  return { refunded: ids };
}

/** What a dry run gets in place of the shop and the model. */
export const mocks: Mocks = {
  shop: {
    orders: {
      orders: [
        { id: "mock-1", amount: 1200, note: "The lid is cracked." },
        { id: "mock-2", amount: 800, note: "Lovely." },
      ],
    },
  },
  infer: (prompt) => ({ damaged: prompt.includes("cracked") }),
};
