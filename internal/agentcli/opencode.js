// A plugin that prints what `opencode run --format json` leaves out: the model,
// subagents' usage, and retries, through which it would sleep for hours in silence.
export const Lapwing = async () => {
  // OpenCode has found its folders by now, and its commands need the user's.
  for (const [name, value] of Object.entries(JSON.parse(process.env.LAPWING_RESTORE ?? "{}"))) {
    if (value) process.env[name] = value;
    else delete process.env[name];
  }

  const print = (event) => process.stdout.write(JSON.stringify(event) + "\n");
  const subagents = new Set();
  return {
    async event({ event: { type, properties: { info, part, status, sessionID } = {} } }) {
      if (type === "session.created" && info.parentID) subagents.add(info.id);
      const subagent = subagents.has(part?.sessionID ?? sessionID);
      if (type === "session.status" && (!subagent || status.type === "retry")) print({ type: "status", status });
      if (type === "message.part.updated" && subagent && part.type === "step-finish") print({ type: "step_finish", part });
      if (type === "message.updated" && !subagent && info.role === "user") print({ type: "model", model: info.model });
    },
  };
};
