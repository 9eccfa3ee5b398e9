/** Removes from events the content that a replay does not need, before the engine and the journal receive them. */
import { findBlocks } from "../../constraints/blocks.ts";
import { RuleStore } from "../../constraints/rule-store.ts";
import { findVerbatimRules } from "../../constraints/survival/evaluate.ts";
import type { Assessment, Session } from "../../engine/session.ts";
import type { AgentEvent, CompactionEvent, PromptEvent, Rule, ToolCallEvent } from "../../events.ts";
import { hashToolCall } from "../../tool-calls/identify-call.ts";
import { maskSecrets, maskSecretsDeep } from "../../util/secrets.ts";
import { hashPrompt } from "./digest.ts";
import type { JournalEntry } from "./journal.ts";

/**
 * These events are not masked by `maskEntry`. `minimizeToolCall` handles a call, a result has no text, and a `context`
 * event is a pin, which must match the rules that it quotes.
 */
const UNMASKED_EVENT_TYPES = new Set<AgentEvent["type"]>(["tool_call", "tool_result", "files_changed", "context"]);

/** Returns `entry` with the secrets in its event masked. */
export function maskEntry(entry: JournalEntry): JournalEntry {
  return UNMASKED_EVENT_TYPES.has(entry.event.type) ? entry : { ...entry, event: maskSecretsDeep(entry.event) };
}

/**
 * Reduces `event.text` to the rules that it declares, which can be none. Keeps the full text if those rules alone would
 * have a different effect on the rule store, or if the prompt waives a rule. Secrets are masked in either case.
 */
export function minimizePrompt(
  engine: Session,
  event: PromptEvent,
  onWarning?: (message: string) => void,
): JournalEntry {
  const maskedText = maskSecrets(event.text);
  const serializedStore = JSON.stringify(engine.ruleStore);
  const simulatePrompt = (text: string, options = {}): { declaredRules: Rule[]; serializedRules: string } => {
    const ruleStore = new RuleStore(JSON.parse(serializedStore), options);
    const declaredRules = ruleStore.processPrompt(text, 0);
    const rules = ruleStore.getAllRules().map(({ id, text, severity, status }) => [id, text, severity, status]);
    return { declaredRules, serializedRules: JSON.stringify(rules) };
  };
  const { declaredRules, serializedRules } = simulatePrompt(maskedText, { onWarning });
  const ruleText = extractRuleText(maskedText, declaredRules);
  const isEquivalent =
    simulatePrompt(ruleText).serializedRules === serializedRules && !engine.isWaiverPrompt(event.text);
  return { event: { ...event, text: isEquivalent ? ruleText : maskedText }, key: hashPrompt(event.text) };
}

/** Returns the natural-language rules and the constraint blocks of `prompt`, in source order. */
function extractRuleText(prompt: string, declaredRules: readonly Rule[]): string {
  if (declaredRules.length === 0) return "";
  const blocks = findBlocks(prompt).map(({ start, end }) => prompt.slice(start, end));
  const proseRules = declaredRules
    .map(({ text }) => text)
    .filter((text) => !blocks.some((block) => block.includes(text)));
  const parts = [...proseRules, ...blocks];
  return (blocks.length > 0 ? parts.sort((a, b) => prompt.indexOf(a) - prompt.indexOf(b)) : parts).join("\n\n");
}

/** Replaces the input of the call with its hash and the paths that it accesses, unless `capturesContent` is true. */
export function minimizeToolCall(event: ToolCallEvent, assessment: Assessment, capturesContent: boolean): JournalEntry {
  const key = hashToolCall(event.call);
  const { reads, rulings: scopeDecisions, broken: violations } = assessment;
  const input = capturesContent
    ? maskSecretsDeep(event.call.input, "input")
    : [key, ...reads, ...scopeDecisions.map(({ path }) => path)];
  return {
    event: { ...event, call: { ...event.call, input } },
    key,
    assessment: {
      ...assessment,
      message: undefined,
      rulings: scopeDecisions.map((decision) => ({ ...decision, reason: undefined })),
      broken: capturesContent
        ? maskSecretsDeep(violations)
        : violations.map((violation) => ({ ...violation, detail: "" })),
    },
  };
}

/** Replaces `event.retained` with the active rules that it quotes, and omits the summary if no rule is active. */
export function minimizeCompaction(engine: Session, event: CompactionEvent): JournalEntry {
  const rules = engine.ruleStore.getActiveRules();
  const quotedRules = new Set(event.retained?.flatMap((text) => findVerbatimRules(rules, maskSecrets(text))));
  const retained = [...quotedRules].map(({ text }) => text);
  return {
    event: { ...event, retained, summary: rules.length > 0 ? event.summary && maskSecrets(event.summary) : undefined },
  };
}
