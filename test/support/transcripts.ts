/** Generates the transcript of one scenario for each harness, in the format of the harness's current version. */
import type { Usage } from "../../src/events.ts";

export type Harness = "claude-code" | "codex" | "gemini-cli";
export const harnesses: Harness[] = ["claude-code", "codex", "gemini-cli"];

type ToolResult = { result?: string; outcome?: "ok" | "failed" | "blocked" };
type ToolCallStep = ({ read: string } | { write: string; content?: string } | { shell: string }) & ToolResult;

/** Each tool call step and each `say` step produces one model call. Paths are relative to the project root. */
export type Step =
  | { ruleFile: string }
  | { prompt: string }
  | { hook: string }
  | { compact: string }
  | (({ say: string } | ToolCallStep) & { usage?: Usage });

export interface ScenarioOptions {
  id?: string;
  cwd?: string;
  /** The start time in epoch milliseconds. Timestamps increase in steps of 100 ms. */
  start?: number;
}

export const defaultUsage: Usage = { input: 10, cache_read: 1000, cache_write: 0, output: 20 };

export function createTranscript(harness: Harness, steps: Step[], options: ScenarioOptions = {}) {
  return toJsonLines(createRecords(harness, steps, options));
}

export function toJsonLines(records: object[]) {
  return records.map((record) => `${JSON.stringify(record)}\n`).join("");
}

export function createRecords(harness: Harness, steps: Step[], options: ScenarioOptions = {}) {
  const { id = "story", cwd = "/work/app", start = Date.UTC(2026, 0, 1) } = options;
  let sequenceNumber = 0;
  const context = {
    id,
    cwd,
    createId: (kind: string) => `${kind}-${id}-${++sequenceNumber}`,
    createTimestamp: () => new Date(start + 100 * ++sequenceNumber).toISOString(),
  };
  return { "claude-code": createClaudeCodeRecords, codex: createCodexRecords, "gemini-cli": createGeminiCliRecords }[
    harness
  ](steps, context);
}

type ScenarioContext = { id: string; cwd: string; createId: (kind: string) => string; createTimestamp: () => string };

function createClaudeCodeRecords(steps: Step[], { id, cwd, createId, createTimestamp }: ScenarioContext) {
  const records: object[] = [];
  const appendRow = (fields: object) =>
    records.push({
      parentUuid: null,
      isSidechain: false,
      ...fields,
      uuid: createId("row"),
      timestamp: createTimestamp(),
      cwd,
      sessionId: id,
    });
  const appendUserRow = (content: unknown, extraFields = {}) =>
    appendRow({ type: "user", message: { role: "user", content }, ...extraFields });
  const appendAttachment = (attachment: object) => appendRow({ attachment, type: "attachment" });
  const appendAssistantRow = (block: object, usage = defaultUsage) => {
    const tokens = {
      input_tokens: usage.input,
      cache_read_input_tokens: usage.cache_read,
      cache_creation_input_tokens: usage.cache_write,
      output_tokens: usage.output,
    };
    const message = { id: createId("msg"), type: "message", role: "assistant", model: "claude-test", content: [block] };
    appendRow({
      message: { ...message, stop_reason: "text" in block ? "end_turn" : "tool_use", usage: tokens },
      type: "assistant",
    });
  };
  for (const step of steps) {
    if ("ruleFile" in step) {
      appendAttachment({
        type: "instructions",
        files: [{ path: `${cwd}/CLAUDE.md`, type: "Project", content: step.ruleFile }],
      });
    } else if ("prompt" in step) appendUserRow(step.prompt, { promptSource: "typed" });
    else if ("hook" in step) appendAttachment({ type: "hook_additional_context", content: [step.hook] });
    else if ("compact" in step) {
      appendRow({
        type: "system",
        subtype: "compact_boundary",
        compactMetadata: { trigger: "auto", preTokens: 150_000 },
      });
      const preamble = "This session is being continued from a previous conversation that ran out of context.";
      appendUserRow(`${preamble}\n\nSummary:\n${step.compact}`, { isCompactSummary: true });
    } else if ("say" in step) appendAssistantRow({ type: "text", text: step.say }, step.usage);
    else {
      const [name, input] =
        "read" in step
          ? ["Read", { file_path: `${cwd}/${step.read}` }]
          : "write" in step
            ? ["Write", { file_path: `${cwd}/${step.write}`, content: step.content ?? "" }]
            : ["Bash", { command: step.shell }];
      const call = createId("toolu");
      const { result = "", outcome = "ok" } = step;
      appendAssistantRow({ type: "tool_use", id: call, name, input }, step.usage);
      const content = outcome === "blocked" ? `PreToolUse:${name} hook error: ${result}` : result;
      appendUserRow([{ tool_use_id: call, type: "tool_result", content, is_error: outcome !== "ok" }]);
    }
  }
  return records;
}

function createCodexRecords(steps: Step[], { id, cwd, createId, createTimestamp }: ScenarioContext) {
  const records: object[] = [];
  const appendRecord = (type: string, payload: object) => records.push({ timestamp: createTimestamp(), type, payload });
  const createMessage = (role: string, text: string) => ({
    type: "message",
    role,
    content: [{ type: role === "assistant" ? "output_text" : "input_text", text }],
  });
  const appendResponse = (item: object, usage = defaultUsage) => {
    appendRecord("response_item", item);
    const tokens = {
      input_tokens: usage.input + usage.cache_read + usage.cache_write,
      cached_input_tokens: usage.cache_read,
      cache_write_input_tokens: usage.cache_write,
      output_tokens: usage.output,
    };
    appendRecord("token_usage_record", { response_id: createId("resp"), usage: tokens });
  };
  appendRecord("session_meta", { id, cwd, cli_version: "0.177.4", model_provider: "openai" });
  let inTurn = false;
  for (const step of steps) {
    if ("ruleFile" in step) {
      const text = `# AGENTS.md instructions for ${cwd}\n\n<INSTRUCTIONS>\n${step.ruleFile}\n</INSTRUCTIONS>`;
      appendRecord("response_item", createMessage("user", text));
    } else if ("prompt" in step) {
      if (inTurn) appendRecord("event_msg", { type: "task_complete" });
      inTurn = true;
      appendRecord("event_msg", { type: "task_started" });
      appendRecord("turn_context", { cwd, model: "gpt-test" });
      appendRecord("response_item", createMessage("user", step.prompt));
    } else if ("hook" in step) appendRecord("response_item", createMessage("developer", step.hook));
    // Codex normally retains the latest prompts. This record retains none, so that the scenario is the same in each
    // harness.
    else if ("compact" in step) appendRecord("compacted", { message: step.compact, replacement_history: [] });
    else if ("say" in step) appendResponse(createMessage("assistant", step.say), step.usage);
    else {
      const call_id = createId("call");
      const { result = "", outcome = "ok" } = step;
      if ("write" in step) {
        const lines = (step.content ?? "").replace(/^/gm, "+");
        const input = `*** Begin Patch\n*** Add File: ${step.write}\n${lines}\n*** End Patch`;
        appendResponse({ type: "custom_tool_call", call_id, name: "apply_patch", input }, step.usage);
      } else {
        const cmd = "read" in step ? `cat ${step.read}` : step.shell;
        appendResponse(
          { type: "function_call", call_id, name: "exec_command", arguments: JSON.stringify({ cmd }) },
          step.usage,
        );
      }
      const header = `Chunk ID: ${createId("chunk")}\nProcess exited with code ${outcome === "ok" ? 0 : 1}\nOutput:\n`;
      const output = (outcome === "blocked" ? "Command blocked by PreToolUse hook: " : header) + result;
      appendRecord("response_item", {
        type: `${"write" in step ? "custom_tool" : "function"}_call_output`,
        call_id,
        output,
      });
    }
  }
  if (inTurn) appendRecord("event_msg", { type: "task_complete" });
  return records;
}

function createGeminiCliRecords(steps: Step[], { id, cwd, createId, createTimestamp }: ScenarioContext) {
  const records: object[] = [{ sessionId: id, projectHash: "0", startTime: createTimestamp(), kind: "main" }];
  let history: string[] = [];
  const createMessage = (type: string, content: unknown, extraFields = {}) => {
    const record = { id: createId("message"), timestamp: createTimestamp(), type, content, ...extraFields };
    history.push(record.id);
    return record;
  };
  const appendRecord = (record: object) => records.push(record, { $set: { lastUpdated: createTimestamp() } });
  const createResponse = (text: string, usage = defaultUsage) => {
    const tokens = { input: usage.input + usage.cache_read, cached: usage.cache_read, output: usage.output };
    return createMessage("gemini", text, { tokens, model: "gemini-test" });
  };
  const appendSessionContext = (rules = "") => {
    const context = `<session_context>\n- **Workspace Directories:**\n  - ${cwd}\n${rules}</session_context>`;
    appendRecord(createMessage("user", [{ text: context }]));
  };
  appendSessionContext();
  for (const step of steps) {
    if ("ruleFile" in step) {
      appendSessionContext(
        `--- Context from: ${cwd}/GEMINI.md ---\n${step.ruleFile}\n--- End of Context from: ${cwd}/GEMINI.md ---\n`,
      );
    } else if ("prompt" in step) appendRecord(createMessage("user", [{ text: step.prompt }]));
    else if ("hook" in step)
      appendRecord(createMessage("user", [{ text: `<hook_context>${step.hook}</hook_context>` }]));
    else if ("compact" in step) {
      const removeIds = history;
      history = [];
      records.push(createMessage("user", [{ text: `<state_snapshot>\n${step.compact}\n</state_snapshot>` }]));
      appendRecord({ $patch: { removeIds } });
    } else if ("say" in step) appendRecord(createResponse(step.say, step.usage));
    else {
      const [name, args] =
        "read" in step
          ? ["read_file", { file_path: step.read }]
          : "write" in step
            ? ["write_file", { file_path: step.write, content: step.content ?? "" }]
            : ["run_shell_command", { command: step.shell }];
      const { result: text = "", outcome = "ok" } = step;
      const error = outcome === "blocked" ? `Tool execution blocked: ${text}` : text;
      const call = createId(name);
      const result = [
        { functionResponse: { id: call, name, response: outcome === "ok" ? { output: text } : { error } } },
      ];
      const response = createResponse("", step.usage);
      appendRecord(response);
      const status = outcome === "ok" ? "success" : "error";
      records.push({
        ...response,
        toolCalls: [{ id: call, name, args, result, status, timestamp: createTimestamp() }],
      });
      appendRecord(createMessage("user", result));
    }
  }
  return records;
}
