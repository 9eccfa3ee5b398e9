/**
 * Keeps the engine's prompts equal to those of the transcript. A hook reports a prompt before the harness writes it, so
 * the transcript can later show that a rewind or inherited prompts precede it, or that a program wrote it.
 */
import type { PromptEvent } from "../../events.ts";
import type { CompletedToolCall } from "../../harnesses/hook-protocol.ts";
import { popPromptGroups, pushPromptGroup } from "../../transcripts/prompt-groups.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import { hashPrompt } from "../state/digest.ts";
import { minimizePrompt } from "../state/minimize.ts";
import { type HookContext, recordEntry, reportParseWarnings } from "./hook-context.ts";

const MAX_PROCESSED_PROMPT_COUNT = 32;
/** The number of hooks after a prompt that look for it in the transcript. */
const MAX_SYNC_ATTEMPT_COUNT = 4;

/** Applies a prompt from a hook's payload, and records it so that the transcript read does not apply it again. */
export function recordHookPrompt(
  context: HookContext,
  prompt: Pick<PromptEvent, "text" | "midTurn" | "inDialog">,
): void {
  const { state, session, eventMetadata } = context;
  const warnings: string[] = [];
  const event = { type: "prompt", ...eventMetadata, ...prompt } as const;
  recordEntry(
    context,
    minimizePrompt(session.engine, event, (message) => warnings.push(message)),
  );
  reportParseWarnings(context, "your prompt", warnings);
  const processedKeys = [...(state.getValue("processedPromptKeys") ?? []), hashPrompt(prompt.text)];
  state.setValue("processedPromptKeys", processedKeys.slice(-MAX_PROCESSED_PROMPT_COUNT));
}

/** Returns the texts that the operator typed in the dialogs of `results`. Call this before the results are recorded. */
export function getDialogTexts({ state, eventMetadata }: HookContext, results: readonly CompletedToolCall[]): string[] {
  if (eventMetadata.agent !== undefined) return [];
  return results.flatMap(({ call, outcome, operatorText }) => {
    if (!operatorText) return [];
    const trackedCall = state.getItem("toolCalls", call.id);
    return outcome === "blocked" && (trackedCall?.result || trackedCall?.done) ? [] : operatorText;
  });
}

/** Makes the next hooks read the transcript until it contains the current prompt. */
export function schedulePromptSync({ state }: HookContext): void {
  state.setValue("remainingSyncCount", MAX_SYNC_ATTEMPT_COUNT);
}

/** Returns true if this hook must read the transcript for the current prompt, and counts the attempt. */
export function takePromptSyncAttempt({ state, eventMetadata }: HookContext): boolean {
  const remainingCount = state.getValue("remainingSyncCount");
  if (!remainingCount || eventMetadata.agent !== undefined) return false;
  state.setValue("remainingSyncCount", remainingCount - 1 || undefined);
  return true;
}

/** Applies the prompts and rewinds of one transcript read. */
export class PromptReconciler {
  readonly #context: HookContext;
  /** The keys of the prompts that were undone only to be applied again in the transcript's order. */
  readonly #undoneKeys = new Set<string>();

  constructor(context: HookContext) {
    this.#context = context;
  }

  /** Applies `event` unless a hook has already done so. Returns its key if no hook has reported it. */
  applyPrompt(event: PromptEvent): string | undefined {
    const { state, session } = this.#context;
    if (event.inherited) this.applyRewind(0, event.time);
    const key = hashPrompt(event.text);
    const processedKeys = this.#getProcessedKeys();
    const index = processedKeys.indexOf(key);
    // The engine also has the `index` prompts that the transcript lacks, so a rewind must undo them with this one.
    state.setValue("promptGroups", pushPromptGroup(state.getValue("promptGroups"), Math.max(index, 0) + 1));
    const isUndone = index < 0 && !event.inherited && this.#undoneKeys.delete(key);
    if (index >= 0) state.setValue("processedPromptKeys", processedKeys.slice(index + 1));
    else {
      // The turn of an undone prompt has already been started and counted.
      const prompt = isUndone ? { ...event, inherited: true, midTurn: true } : event;
      runIgnoringErrors(() => session.applyEntry({ ...minimizePrompt(session.engine, prompt), fromTranscript: true }));
    }
    if (index < 0 && !isUndone) return event.inherited ? undefined : key;
    if (this.#getProcessedKeys().length + this.#undoneKeys.size === 0) state.setValue("remainingSyncCount", undefined);
    return undefined;
  }

  /** Undoes the last `promptCount` prompts of the transcript, and the later ones that only hooks have reported. */
  applyRewind(promptCount: number, time: number): void {
    const { state } = this.#context;
    const processedKeys = this.#getProcessedKeys();
    if (promptCount + processedKeys.length === 0) return;
    const removed = popPromptGroups(state.getValue("promptGroups"), promptCount);
    state.setValue("promptGroups", removed.groupSizes);
    state.setValue("processedPromptKeys", undefined);
    for (const key of processedKeys) this.#undoneKeys.add(key);
    this.#recordRewind(removed.promptCount + processedKeys.length, time);
  }

  /** Undoes the prompt with `key`, which the transcript attributes to a program, and the later ones. */
  retractPrompt(key: string, time: number): void {
    const processedKeys = this.#getProcessedKeys();
    const index = processedKeys.indexOf(key);
    if (index < 0) return;
    this.#context.state.setValue("processedPromptKeys", processedKeys.slice(0, index));
    for (const laterKey of processedKeys.slice(index + 1)) this.#undoneKeys.add(laterKey);
    this.#recordRewind(processedKeys.length - index, time);
  }

  #getProcessedKeys(): string[] {
    return this.#context.state.getValue("processedPromptKeys") ?? [];
  }

  #recordRewind(promptCount: number, time: number): void {
    this.#context.session.applyEntry({ event: { type: "rewind", time, promptCount }, fromTranscript: true });
  }
}
