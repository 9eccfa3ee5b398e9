// Reads the items of the OpenAI Responses API. The Agents SDK uses the same items, but with `callId` and
// `function_call_result`.
import type { ToolCall } from "../../src/events.ts";
import type { ModelReply, ModelRequest } from "../../src/guard/calls.ts";
import { getTextKind, isInputRole, readContent } from "../../src/guard/chat-dialect.ts";
import type { Dialect } from "../../src/guard/history/parts.ts";
import { addContentText, getContentText, parseArguments } from "../../src/guard/text.ts";

export interface PatchOperation {
  type: string;
  path: string;
  moveTo?: string;
}

export interface ShellOutput {
  stdout: string;
  stderr: string;
  outcome: { type: string; exit_code?: number | null; exitCode?: number | null };
}

export interface ResponseItem {
  type?: string;
  role?: string;
  id?: string | null;
  content?: unknown;
  call_id?: string;
  callId?: string;
  name?: string;
  arguments?: unknown;
  input?: unknown;
  action?: { commands?: string[] };
  operation?: PatchOperation;
  output?: unknown;
  status?: string | null;
  encrypted_content?: string;
}

const PATCH_VERBS: Record<string, string> = { create_file: "Add", update_file: "Update", delete_file: "Delete" };

export function createShellCall({ commands = [] }: { commands?: string[] } = {}): Omit<ToolCall, "id"> {
  // Each command runs in a subshell, because each starts in the same working directory.
  const command = commands.length === 1 ? commands[0] : commands.map((entry) => `(\n${entry}\n)`).join("\n");
  return { name: "shell", input: { command } };
}

export function createPatchCall({ type, path, moveTo }: PatchOperation): Omit<ToolCall, "id"> {
  const lines = [`*** ${PATCH_VERBS[type]} File: ${path}`, ...(moveTo ? [`*** Move to: ${moveTo}`] : [])];
  return { name: "apply_patch", input: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") };
}

export function parseShellResult(outputs: readonly ShellOutput[]): { text: string; failed: boolean } {
  return {
    text: outputs.map(({ stdout, stderr }) => stdout + stderr).join("\n"),
    failed: outputs.some(({ outcome }) => outcome.type !== "exit" || !!(outcome.exit_code ?? outcome.exitCode)),
  };
}

function parseToolCall(item: ResponseItem): Omit<ToolCall, "id"> | undefined {
  switch (item.type) {
    case "function_call":
    case "custom_tool_call":
      return { name: item.name ?? "", input: item.arguments ?? item.input };
    case "shell_call":
      return createShellCall(item.action);
    case "local_shell_call":
      return { name: "local_shell", input: item.action };
    case "apply_patch_call":
      return item.operation && createPatchCall(item.operation);
    default:
      return undefined;
  }
}

const createCheckpoint = ({ id, encrypted_content = "" }: ResponseItem): { id: string } => ({
  id: id ?? encrypted_content.slice(-64),
});

export const itemDialect: Dialect<ResponseItem> = {
  read(item, sink) {
    const { type = "message", output } = item;
    const id = item.call_id ?? item.callId ?? "";
    const call = parseToolCall(item);
    if (call) sink.call(id, call.name, call.input);
    else if (type === "message") readContent(getTextKind(item.role), item.content, sink);
    else if (type === "compaction") sink.checkpoint(createCheckpoint(item));
    else if (type === "shell_call_output") {
      const { text, failed } = parseShellResult(output as ShellOutput[]);
      sink.result(id, text, failed);
    } else if (type === "function_call_result" || type.endsWith("_call_output")) {
      const text = (output as { text?: unknown } | undefined)?.text;
      const isImage = type === "computer_call_output";
      sink.result(id, isImage ? "" : getContentText(text ?? output), item.status === "failed");
    } else if (type === "reasoning" || type === "compaction_trigger" || type.endsWith("_call")) {
      // These items count as model output, so that no pin is inserted between them and the next item.
      sink.text("assistant", "");
    }
  },
  userMessage: (content) => ({ role: "user", content }),
  systemMessage: (content) => ({ role: "system", content }),
  addText(item, text, position) {
    const { role, id, content, output } = item;
    // The server may resolve an item with an `id` to its stored version, which would lack the added text.
    if (id) return undefined;
    if (isInputRole(role)) return { ...item, content: addContentText(content as string, text, position, "input_text") };
    if (typeof output === "string") return { ...item, output: addContentText(output, text, position) };
    const textOutput = output as { text?: string } | undefined;
    if (typeof textOutput?.text !== "string") return undefined;
    return { ...item, output: { ...textOutput, text: addContentText(textOutput.text, text, position) } };
  },
};

export function parseOutputItems(
  output: readonly ResponseItem[],
): Pick<ModelReply, "text" | "toolCalls" | "checkpoint"> {
  const compaction = output.findLast(({ type }) => type === "compaction");
  return {
    text: output.flatMap((item) => (item.role === "assistant" ? getContentText(item.content) : [])).join("\n"),
    toolCalls: output.flatMap((item) => {
      const call = parseToolCall(item);
      return call ? { id: item.call_id ?? item.callId ?? "", name: call.name, input: parseArguments(call.input) } : [];
    }),
    checkpoint: compaction && createCheckpoint(compaction),
  };
}

export function normalizeInputItems(input: string | readonly unknown[] | null | undefined): readonly ResponseItem[] {
  return typeof input === "string" ? [{ role: "user", content: input }] : ((input ?? []) as ResponseItem[]);
}

export function getServerHistoryReference(
  previousResponseId: unknown,
  conversationId: unknown,
): ModelRequest<ResponseItem>["held"] {
  if (typeof conversationId === "string") return { id: conversationId, lasting: true };
  return typeof previousResponseId === "string" ? { id: previousResponseId } : undefined;
}
