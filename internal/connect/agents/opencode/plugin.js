// A plugin that prints what `opencode run --format json` leaves out: the model, the start of a tool call,
// subagents' usage, and retries, through which it would sleep for hours in silence.
// It also gives OpenCode a pre-tool hook, in the form that Gemini CLI's take.
import { execFile } from "node:child_process";

export const Lapwing = async ({ directory }) => {
  // OpenCode has found its folders by now, and its commands need the user's.
  for (const [name, value] of Object.entries(JSON.parse(process.env.LAPWING_RESTORE ?? "{}"))) {
    if (value) process.env[name] = value;
    else delete process.env[name];
  }

  const print = (event) => process.stdout.write(JSON.stringify(event) + "\n");
  const subagents = new Set();
  const hook = process.env.LAPWING_HOOK;
  let servers = [];
  return {
    async config({ mcp }) {
      servers = Object.keys(mcp ?? {}).sort((a, b) => b.length - a.length);
    },
    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      if (!subagents.has(sessionID)) print({ type: "tool_start", part: { tool, callID, state: { input: args } } });
      if (!hook) return;
      const event = { hook_event_name: "BeforeTool", session_id: sessionID, cwd: directory, tool_name: tool, tool_input: args };
      const server = servers.find((name) => tool.startsWith(name.replace(/[^\w-]/g, "_") + "_"));
      if (server) event.mcp_context = { server_name: server, tool_name: tool.slice(server.length + 1) };
      const answer = await new Promise((resolve, reject) => {
        const child = execFile("/bin/sh", ["-c", hook], (error, out, why) => (error ? reject(new Error(why || error.message)) : resolve(out)));
        child.stdin.on("error", reject).end(JSON.stringify(event));
      });
      const { decision, reason } = JSON.parse(answer);
      if (decision) throw new Error(reason);
    },
    async event({ event: { type, properties: { info, part, status, sessionID } = {} } }) {
      if (type === "session.created" && info.parentID) subagents.add(info.id);
      const subagent = subagents.has(part?.sessionID ?? sessionID);
      if (type === "session.status" && (!subagent || status.type === "retry")) print({ type: "status", status });
      if (type === "message.part.updated" && subagent && part.type === "step-finish") print({ type: "step_finish", part });
      if (type === "message.updated" && !subagent && info.role === "user") print({ type: "model", model: info.model });
    },
  };
};
