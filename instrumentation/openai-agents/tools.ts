import type { Editor, FunctionTool, Shell, Tool } from "@openai/agents";
import type { ToolRequest } from "../../src/guard/calls.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { executeToolStep } from "../../src/guard/tool-step.ts";
import { createPatchCall, createShellCall, type PatchOperation, parseShellResult } from "../shared/response-items.ts";
import { CALL_SOURCE } from "./model.ts";
import { wrapMethodOnce } from "./wrap-method.ts";

/** The prefix of the result that the SDK's default error handler returns when a tool throws. */
const TOOL_ERROR_PREFIX = "An error occurred while running the tool.";

interface ResultFormat<Result> {
  formatDenial(reason: string): Result;
  parseResult(result: Result): { text: unknown; failed: boolean };
}

async function runGuardedTool<Result>(
  guard: Guard,
  request: ToolRequest,
  tool: () => Promise<Result>,
  resultFormat: ResultFormat<Result>,
): Promise<Result> {
  const step = await guard.beforeTool(request, CALL_SOURCE);
  if (step.refusal) return resultFormat.formatDenial(step.refusal);
  return executeToolStep(step, tool, resultFormat.parseResult);
}

function instrumentFunctionTool(tool: FunctionTool): void {
  wrapMethodOnce(tool, "invoke", (guard, callOriginal, context, input, details) =>
    runGuardedTool(
      guard,
      { id: details?.toolCall?.callId, name: tool.name, input },
      () => callOriginal(context, input, details),
      {
        formatDenial: (reason): unknown => reason,
        parseResult: (text) => ({ text, failed: typeof text === "string" && text.startsWith(TOOL_ERROR_PREFIX) }),
      },
    ),
  );
}

function instrumentShell(shell: Shell): void {
  wrapMethodOnce(shell, "run", (guard, callOriginal, action) =>
    runGuardedTool(guard, createShellCall(action), () => callOriginal(action), {
      formatDenial: (stderr) => ({ output: [{ stdout: "", stderr, outcome: { type: "exit" as const, exitCode: 1 } }] }),
      parseResult: ({ output }) => parseShellResult(output),
    }),
  );
}

const EDITOR_METHODS = ["createFile", "updateFile", "deleteFile"] as const;
type EditorMethods = Record<
  (typeof EDITOR_METHODS)[number],
  (operation: PatchOperation, context: unknown) => ReturnType<Editor["createFile"]>
>;

function instrumentEditor(editor: Editor): void {
  for (const method of EDITOR_METHODS) {
    wrapMethodOnce(editor as EditorMethods, method, (guard, callOriginal, operation, context) =>
      runGuardedTool(guard, createPatchCall(operation), () => callOriginal(operation, context), {
        formatDenial: (output) => ({ status: "failed" as const, output }),
        parseResult: (result) => ({ text: result?.output, failed: result?.status === "failed" }),
      }),
    );
  }
}

/** Wraps the execution methods of `tool`. Hosted tools run on OpenAI's servers and cannot be wrapped. */
export function instrumentTool(tool: Tool): void {
  if (tool.type === "function") instrumentFunctionTool(tool as FunctionTool);
  else if (tool.type === "shell" && tool.shell) instrumentShell(tool.shell);
  else if (tool.type === "apply_patch") instrumentEditor(tool.editor);
}
