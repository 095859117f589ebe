import { send, sendUnmocked } from "./runtime.ts";
import type { CallOptions, Tools } from "./tools.d.ts";

/** An object with any property, each made when it is first read. A proxy is slow, so it is only the prototype. */
function lazily(make: (name: string) => unknown): object {
  return Object.create(new Proxy({}, {
    get(_, name, made): unknown {
      if (typeof name !== "string" || name === "then" || name === "toJSON") return undefined;
      return Object.defineProperty(made, name, { value: make(name) })[name];
    },
  }));
}

function tool(service: string, name: string): (args?: unknown, options?: CallOptions) => Promise<unknown> {
  const fields = `"op":"tool","tool":${JSON.stringify(`${service}.${name}`)}`;
  const head = `{${fields}}`;
  function pickMock(mocks: any, args: unknown): unknown {
    const mock = mocks[service]?.[name];
    return typeof mock === "function" ? mock(args) : mock;
  }
  return (args = {}, options) => {
    if (!options && sendUnmocked) return sendUnmocked(head, args);
    if (!options || !("once" in options)) return send(fields, args, pickMock);
    const { once } = options;
    // Every missing id would be the same identity, and so would every object.
    if (!(typeof once === "string" ? once !== "" : Number.isFinite(once))) {
      return Promise.reject(new Error(`${service}.${name}: once must be a number or a string that is not empty, or it would guard the wrong thing`));
    }
    return send(`${fields},"once":${JSON.stringify(String(once))}`, args, pickMock);
  };
}

/** The tools of lapwing.yaml that `uses` lists. */
export const tools = lazily((service) => lazily((name) => tool(service, name))) as Tools;
