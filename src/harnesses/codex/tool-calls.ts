import type { ToolCall } from "../../events.ts";
import type { Timeline } from "../../transcripts/timeline.ts";
import { type JsonObject, parseJsonObject, toJsonObject, toOptionalString } from "../../util/json-fields.ts";
import { parseCompletedAction, resolveScriptActions, type ScriptAction } from "./code-mode.ts";
import { parseToolResult, type ToolResult } from "./tool-results.ts";

interface PendingScript {
  id: string;
  source: string;
  time: number;
  /** The actions that have a completion record. */
  ran: ScriptAction[];
}

export interface ToolCallState {
  cwd?: string;
  /** The code-mode scripts that have no result yet. */
  scripts: PendingScript[];
  /** The commands that were emitted from a script's source. A background command's completion record arrives later. */
  reported: string[];
}

const MAX_PENDING_COUNT = 64;

/**
 * Emits tool calls and results. A script counts as one call, but each command or patch in it is emitted for evaluation.
 */
export class ToolCallTracker {
  readonly #timeline: Timeline;
  readonly #state: ToolCallState;

  constructor(timeline: Timeline, state: ToolCallState) {
    this.#timeline = timeline;
    this.#state = state;
  }

  recordCall(item: JsonObject): void {
    const time = this.#timeline.now;
    const id = toOptionalString(item.call_id ?? item.id) ?? `call-${time}`;
    const name = toOptionalString(item.name) ?? String(item.type).replace(/_call$/, "");
    const { scripts, cwd } = this.#state;
    if (item.type === "custom_tool_call" && name === "exec") {
      if (scripts.length >= MAX_PENDING_COUNT) this.flushScripts();
      scripts.push({ id, source: toOptionalString(item.input) ?? "", time, ran: [] });
      return;
    }
    const argumentsJson = toOptionalString(item.arguments);
    const input = (argumentsJson && parseJsonObject(argumentsJson)) ?? item.arguments ?? item.input ?? item.action;
    this.#timeline.appendEvent({ type: "tool_call", time, call: { id, name, input, cwd } });
    // The provider executes a web search on the server, and the transcript has no result for it.
    if (item.type === "web_search_call") this.#appendResult(id, { text: "", outcome: "ok" });
  }

  recordOutput(item: JsonObject): void {
    const id = toOptionalString(item.call_id) ?? "";
    const result = parseToolResult(item.output);
    const { scripts } = this.#state;
    const index = scripts.findIndex((script) => script.id === id);
    const script = index < 0 ? undefined : scripts.splice(index, 1)[0];
    if (script) this.#closeScript(script, result);
    else this.#appendResult(id, result);
  }

  /** Handles `item`, the completion record of a command or patch. Those started by a script have an `exec-` id. */
  recordCompletedAction(item: JsonObject): void {
    const id = toOptionalString(item.id ?? item.call_id);
    const action = id?.startsWith("exec-") ? parseCompletedAction(toJsonObject(item)) : undefined;
    if (!id || !action) return;
    const { scripts, reported } = this.#state;
    const index = reported.indexOf(action.text);
    const script = scripts.at(-1);
    if (index >= 0 && !script?.source.includes(action.text)) reported.splice(index, 1);
    else if (script) script.ran.push(action);
    else this.#appendNestedCall(id, action, this.#timeline.now, action.failed ? "failed" : "ok");
  }

  /** Emits the pending scripts without a result. */
  flushScripts(): void {
    for (const script of this.#state.scripts.splice(0)) this.#closeScript(script);
  }

  #closeScript({ id, source, time, ran }: PendingScript, result?: ToolResult): void {
    const wasDenied = result?.outcome === "blocked";
    const wasHalted =
      wasDenied || (result?.outcome === "failed" && result.text.includes("apply_patch verification failed"));
    const actions = resolveScriptActions(source, ran, wasHalted);
    if (ran.length === 0 && !wasHalted) {
      this.#state.reported = [...this.#state.reported, ...actions.map((action) => action.text)].slice(
        -MAX_PENDING_COUNT,
      );
    }
    // The last action represents the script and receives its result, unless an unidentified action halted the script.
    const lastAction = wasHalted && actions.length === ran.length ? undefined : actions.pop();
    for (const [index, action] of actions.entries()) {
      const outcome = index < ran.length ? (action.failed ? "failed" : "ok") : (result?.outcome ?? "ok");
      this.#appendNestedCall(`${id}.${index + 1}`, action, time, outcome);
    }
    const call = lastAction
      ? this.#createToolCall(id, lastAction)
      : { id, name: "exec", input: source, cwd: this.#state.cwd };
    this.#timeline.appendEvent({ type: "tool_call", time, call });
    if (result)
      this.#appendResult(id, lastAction?.failed && actions.length === 0 ? { ...result, outcome: "failed" } : result);
  }

  #appendNestedCall(id: string, action: ScriptAction, time: number, outcome: ToolResult["outcome"]): void {
    this.#timeline.appendEvent({ type: "tool_call", time, call: this.#createToolCall(id, action), nested: true });
    this.#appendResult(id, { text: "", outcome });
  }

  #createToolCall(id: string, { name, text, cwd }: ScriptAction): ToolCall {
    const input = name === "apply_patch" ? text : { cmd: text, ...(cwd && { workdir: cwd }) };
    return { id, name, input, cwd: this.#state.cwd };
  }

  #appendResult(callId: string, result: ToolResult): void {
    this.#timeline.appendEvent({ type: "tool_result", time: this.#timeline.now, callId, ...result });
  }
}
