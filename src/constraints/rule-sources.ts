import type { Rule, Severity } from "../events.ts";
import type { ExtractOptions, FoundRule } from "./extract.ts";
import { createRuleId, getExportId } from "./ids.ts";
import { findRulesCached } from "./rule-cache.ts";

export type PolicyEntry = string | { id?: string; text: string; severity?: Severity };

export interface RuleDocument {
  origin: "system" | "file";
  source: string;
  text: string;
}

// These caches let conversations with the same policy or system prompt share the same `Rule` objects.
const policyRuleCache = new WeakMap<readonly PolicyEntry[], readonly Rule[]>();
const documentRuleCache = new WeakMap<readonly FoundRule[], readonly Rule[]>();

export function getPolicyRules(entries: readonly PolicyEntry[]): readonly Rule[] {
  const normalizedEntries = entries.map(
    (entry): Exclude<PolicyEntry, string> => (typeof entry === "string" ? { text: entry } : entry),
  );
  const cachedRules = policyRuleCache.get(entries);
  const matchesEntry = (rule: Rule, index: number): boolean =>
    rule.text === normalizedEntries[index]?.text.trim() &&
    rule.id === (normalizedEntries[index].id ?? rule.id) &&
    rule.severity === (normalizedEntries[index].severity ?? "must");
  if (cachedRules?.length === normalizedEntries.length && cachedRules.every(matchesEntry)) return cachedRules;
  const rules = normalizedEntries.map(({ id: explicitId, text: rawText, severity = "must" }): Rule => {
    const text = rawText.trim();
    const id = explicitId ?? createRuleId(text);
    return {
      id,
      text,
      severity,
      origin: "policy",
      status: "active",
      exportId: getExportId({ id, text }),
      confidence: 1,
    };
  });
  policyRuleCache.set(entries, rules);
  return rules;
}

export function getDocumentRules({ origin, source, text }: RuleDocument, options: ExtractOptions): readonly Rule[] {
  const reportWarning = (message: string): void => options.onWarning?.(`${source}: ${message}`);
  const foundRules = findRulesCached(text, "document", { ...options, onWarning: reportWarning }).rules;
  const cachedRules = documentRuleCache.get(foundRules);
  if (cachedRules?.[0]?.origin === origin && cachedRules[0].source === source) return cachedRules;
  const rules = foundRules.map((rule): Rule => ({ ...rule, origin, status: "active", source }));
  documentRuleCache.set(foundRules, rules);
  return rules;
}
