/**
 * The ConstraintGuard plugin for OpenCode 1. It runs the commands in `../constraintguard-hooks.json` on OpenCode's events.
 * `cg install opencode` writes this file and `cg uninstall opencode` removes it. It imports only built-in modules.
 */
import { exec } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

interface Part {
  type: string;
  sessionID: string;
  text?: string;
  synthetic?: boolean;
  callID?: string;
  tool?: string;
  state?: { status: string; input?: unknown; error?: string };
}
interface Message {
  info: { id: string; sessionID: string; role: string; summary?: unknown; finish?: string; error?: unknown };
  parts: Part[];
}
type SessionQuery<Data> = (request: { path: { id: string } }) => Promise<{ data?: Data }>;
interface PluginInput {
  directory: string;
  client: {
    session: { get: SessionQuery<{ parentID?: string }>; messages: SessionQuery<Message[]> };
    tui: { showToast(request: { body: { message: string; variant: string } }): Promise<unknown> };
  };
}
type SessionInput = { sessionID: string };
type ToolInput = SessionInput & { tool: string; callID: string; args?: unknown };
type ToolOutput = { output?: string; content?: { type: string; text?: string }[]; metadata?: { exit?: unknown } };
type HookResponse = { stop?: { reason: string }; context?: string; notices?: string[] };

const TIMEOUT_MS = 60_000;
const HOOKS_FILE = new URL("../constraintguard-hooks.json", import.meta.url);

/** Runs `command` with `payload` on stdin. A failure becomes a denial, which only a tool call acts on. */
function runCommand(command: string, payload: object, cwd: string): Promise<HookResponse> {
  return new Promise((resolve) => {
    // The command's fallback reads the project root from this variable, which another agent may have exported.
    const env = { ...process.env, CLAUDE_PROJECT_DIR: cwd };
    const child = exec(command, { cwd, env, timeout: TIMEOUT_MS }, (error, stdout, stderr) => {
      try {
        if (error) throw new Error(stderr.trim() || "the hook failed or timed out");
        resolve(JSON.parse(stdout || "{}"));
      } catch (cause) {
        resolve({ stop: { reason: `ConstraintGuard could not check this call: ${(cause as Error).message}` } });
      }
    });
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload));
  });
}

function joinText(parts: readonly Pick<Part, "type" | "text">[]): string {
  return parts.flatMap(({ type, text }) => (type === "text" && text ? text : [])).join("\n");
}

/** OpenCode marks the text that it generates, such as the content of an attached file, as `synthetic`. */
function getOperatorText(parts: readonly Part[]): string {
  return joinText(parts.filter(({ synthetic }) => !synthetic));
}

function isSummary({ info }: Message): boolean {
  return info.summary === true && Boolean(info.finish) && !info.error;
}

/** Returns the operator's messages and the last summary, or undefined if `messages` has no summary. */
function describeConversation(messages: Message[]): object | undefined {
  const summaryIndex = messages.findLastIndex(isSummary);
  const summary = messages[summaryIndex];
  if (!summary) return undefined;
  const listPrompts = (items: Message[]): string[] =>
    items.flatMap(({ info, parts }) => (info.role === "user" && getOperatorText(parts)) || []);
  const compactedCount = listPrompts(messages.slice(0, summaryIndex)).length;
  return { prompts: listPrompts(messages), compactedCount, summary: joinText(summary.parts) };
}

export default async function createConstraintGuardHooks({ client, directory }: PluginInput): Promise<object> {
  if (!existsSync(HOOKS_FILE)) return {};
  const hooks: Record<string, { command: string }[] | undefined> = JSON.parse(readFileSync(HOOKS_FILE, "utf8")).hooks;
  const rootSessionIds = new Map<string, string>();
  /** The result of `describeConversation` for each session. A prompt or a compaction invalidates it. */
  const conversations = new Map<string, object | undefined>();
  const compactingSessionIds = new Set<string>();
  const reportedSummaryIds = new Set<string>();
  const runningCallIds = new Set<string | undefined>();
  let lastHook: Promise<unknown> = Promise.resolve();

  /** Returns the id of the top-level session. Each subagent runs in a child session. */
  async function findRootSessionId(id: string): Promise<string> {
    const cachedId = rootSessionIds.get(id);
    if (cachedId) return cachedId;
    const parentId = (await client.session.get({ path: { id } }).catch(() => undefined))?.data?.parentID;
    const rootId = parentId ? await findRootSessionId(parentId) : id;
    rootSessionIds.set(id, rootId);
    if (!parentId) await runHook("SessionStart", id, {});
    return rootId;
  }

  async function loadConversation(id: string): Promise<object | undefined> {
    if (!conversations.has(id)) {
      const response = await client.session.messages({ path: { id } }).catch(() => undefined);
      conversations.set(id, describeConversation(response?.data ?? []));
    }
    return conversations.get(id);
  }

  async function runHook(eventName: string, sessionId: string, fields: object): Promise<HookResponse> {
    const command = hooks[eventName]?.[0]?.command;
    if (!command) return {};
    const rootId = await findRootSessionId(sessionId);
    const agentId = rootId === sessionId ? undefined : sessionId;
    const payload = { hook_event_name: eventName, session_id: rootId, agent_id: agentId, cwd: directory, ...fields };
    const response = await runCommand(command, payload, directory);
    for (const message of response.notices ?? [])
      client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
    return response;
  }

  /** Runs the hooks one at a time, because OpenCode does not wait for the handlers of `event`. */
  function enqueueHook(eventName: string, sessionId: string, fields: object = {}): Promise<HookResponse> {
    const response = lastHook.then(() => runHook(eventName, sessionId, fields));
    lastHook = response.catch(() => {});
    return response;
  }

  return {
    async "chat.message"({ sessionID }: SessionInput, { message, parts }: { message: { id: string }; parts: Part[] }) {
      const fields = { prompt: getOperatorText(parts), conversation: await loadConversation(sessionID) };
      const { context } = await enqueueHook("UserPromptSubmit", sessionID, fields);
      conversations.delete(sessionID);
      // Parts are sorted by id, and this id follows the generated ones.
      const ids = { id: `prt_zz${message.id}`, messageID: message.id, sessionID };
      if (context) parts.push({ ...ids, type: "text", text: context, synthetic: true });
    },

    async "tool.execute.before"({ sessionID, tool, callID }: ToolInput, { args }: { args: unknown }) {
      const call = { tool_name: tool, tool_input: args ?? {}, tool_use_id: callID };
      const { stop } = await enqueueHook("PreToolUse", sessionID, call);
      if (stop) throw new Error(stop.reason);
      runningCallIds.add(callID);
    },

    async "tool.execute.after"({ sessionID, tool, callID, args }: ToolInput, result: ToolOutput | undefined) {
      runningCallIds.delete(callID);
      const { context } = await enqueueHook("PostToolUse", sessionID, {
        ...{ tool_name: tool, tool_input: args ?? {}, tool_use_id: callID },
        tool_response: result?.output ?? joinText(result?.content ?? []),
        exit_code: result?.metadata?.exit,
      });
      if (!context || !result) return;
      // The result of an MCP tool has `content` instead of `output`.
      if (result.output === undefined) result.content?.push({ type: "text", text: context });
      else result.output += `\n\n${context}`;
    },

    async "experimental.session.compacting"({ sessionID }: SessionInput, output: { context: string[] }) {
      compactingSessionIds.add(sessionID);
      const { context } = await enqueueHook("PreCompact", sessionID);
      if (context) output.context.push(context);
    },

    async "experimental.chat.messages.transform"(_input: unknown, { messages }: { messages: Message[] }) {
      const sessionID = messages[0]?.info.sessionID ?? "";
      // The first request after `experimental.session.compacting` is that of the summarizer.
      if (compactingSessionIds.delete(sessionID)) return void conversations.delete(sessionID);
      const summary = messages.findLast(isSummary);
      const firstMessage = messages.find(({ info }) => info.role === "user");
      if (!summary || !firstMessage) return;
      const isSubagent = (await findRootSessionId(sessionID)) !== sessionID;
      if (isSubagent && reportedSummaryIds.has(summary.info.id)) return;
      reportedSummaryIds.add(summary.info.id);
      const { context } = await enqueueHook("ModelRequest", sessionID, {
        summary: joinText(summary.parts),
        summary_id: summary.info.id,
        retained: messages.flatMap((message) => (message !== summary && joinText(message.parts)) || []),
        conversation: await loadConversation(sessionID),
      });
      // The plugin runs twice if it is installed for both the project and the user.
      if (!context || firstMessage.parts.some(({ text }) => text === context)) return;
      // The pin keeps this position in every request, before any later instruction. OpenCode does not store it.
      firstMessage.parts = [...firstMessage.parts, { sessionID, type: "text", text: context }];
    },

    async event({ event }: { event: { type: string; properties: SessionInput & { part?: Part } } }) {
      const { sessionID, part } = event.properties;
      if (event.type === "session.idle") {
        compactingSessionIds.delete(sessionID);
        conversations.delete(sessionID);
        await enqueueHook("Stop", sessionID);
      } else if (part?.state?.status === "error" && runningCallIds.delete(part.callID)) {
        const call = { tool_name: part.tool, tool_input: part.state.input ?? {}, tool_use_id: part.callID };
        await enqueueHook("PostToolUseFailure", part.sessionID, { ...call, tool_response: part.state.error });
      }
    },

    dispose: () => lastHook,
  };
}
