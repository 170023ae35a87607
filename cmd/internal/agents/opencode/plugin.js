// Written by `foldlog setup opencode`, which replaces any edit.
// It passes OpenCode's events to `foldlog hook opencode`, and registers foldlog's MCP server.
import { execFile } from "node:child_process";

const hook = ["HOOK"];
const server = ["SERVER"];

/**
 * @typedef {{ context: string, words: string, busy: boolean }} Talk
 * @typedef {{ id: string, type: string, sessionID: string, text?: string, synthetic?: boolean, tool?: string, callID?: string,
 *   time?: { end?: number }, state?: { status: string, input: object, error?: string } }} Part
 * @typedef {{ id: string, sessionID: string, parentID?: string, role?: string, time: { completed?: number } }} Info
 * @typedef {{ type: string, properties: { sessionID: string, info: Info, part: Part, error?: object } }} Event
 */

/** @param {{ directory: string }} project */
export const Foldlog = async ({ directory }) => {
  /** @type {Map<string, string>} The session that started each subagent. */
  const parents = new Map();
  /** @type {Map<string, Talk>} The sessions that have had a prompt. A fork's copied messages come before that. */
  const talks = new Map();
  let queue = Promise.resolve("");

  /** @type {(session: string) => string} */
  const root = (session) => {
    const parent = parents.get(session);
    return parent ? root(parent) : session;
  };

  /** @type {(payload: object) => Promise<string>} It never fails, so that OpenCode goes on without foldlog. */
  const run = (payload) =>
    new Promise((resolve) => {
      const child = execFile(hook[0], hook.slice(1), { cwd: directory, timeout: 15000 }, (_, output) => resolve(output ?? ""));
      child.stdin?.on("error", () => {}).end(JSON.stringify(payload));
    });

  /** @type {(event: string, session: string, fields?: object) => Promise<string>} Events go in order. The answer is text for the model. */
  const send = (event, session, fields) => {
    const agent = parents.has(session) ? session : undefined;
    const payload = { hook_event_name: event, session_id: root(session), agent_id: agent, cwd: directory, words: talks.get(session)?.words, ...fields };
    queue = queue.then(() => run(payload)).catch(() => "");
    return queue;
  };

  /** @type {(part: Part, talk: Talk) => void} */
  const partChanged = (part, talk) => {
    if (part.type === "text" && part.time?.end) talk.words = part.text ?? "";
    if (part.state?.status === "error") {
      send("tool.execute.error", part.sessionID, { tool_name: part.tool, tool_use_id: part.callID, tool_input: part.state.input, error: part.state.error });
    }
  };

  return {
    /** @param {{ mcp?: Record<string, object> }} config */
    config: async (config) => {
      config.mcp = { foldlog: { type: "local", command: server }, ...config.mcp };
    },

    /** @type {(input: { sessionID: string }, output: { message: { id: string }, parts: Part[] }) => Promise<void>} */
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const known = talks.get(sessionID);
      const talk = { context: known?.context ?? "", words: "", busy: true };
      talks.set(sessionID, talk);
      if (parents.has(sessionID)) return;
      if (!known) talk.context = await send("session.start", sessionID);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (typed.length === 0) return;
      const prompt = typed.map((part) => part.text).join("\n");
      const text = await send("chat.message", sessionID, { prompt, prompt_id: message.id, steers: known?.busy });
      if (text.trim()) parts.push({ ...typed[0], id: `${typed[0].id}m`, text, synthetic: true });
    },

    /** @type {(input: { sessionID?: string }, output: { system: string[] }) => Promise<void>} */
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const context = talks.get(sessionID ?? "")?.context;
      if (context) system.push(context);
    },

    /** @type {(call: { sessionID: string, tool: string, callID: string, args: object }, result: object) => Promise<void>} */
    "tool.execute.after": async (call, result) => {
      await send("tool.execute.after", call.sessionID, { tool_name: call.tool, tool_use_id: call.callID, tool_input: call.args, tool_response: result });
    },

    /** @param {{ event: Event }} input */
    event: async ({ event: { type, properties } }) => {
      const { info, part, error } = properties;
      if (type === "session.created" && info.parentID) parents.set(info.id, info.parentID);
      const session = properties.sessionID ?? info?.sessionID ?? part?.sessionID;
      const talk = talks.get(session);
      if (!talk) return;
      if (type === "message.part.updated") partChanged(part, talk);
      if (type === "message.updated" && info.role === "assistant" && info.time.completed) send(type, session, { info });
      if ((type === "session.idle" || type === "session.error") && talk.busy) {
        talk.busy = false;
        send(type, session, { error });
      }
    },

    dispose: async () => {
      for (const session of talks.keys()) {
        if (!parents.has(session)) send("session.end", session);
      }
      await queue;
    },
  };
};
