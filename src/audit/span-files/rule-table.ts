import type { Origin, Rule, Severity } from "../../events.ts";
import type { SpanAttributes } from "../../telemetry/names.ts";
import type { AuditedRule } from "../audit-data.ts";

/** Returns the local rule that has the telemetry id `exportId`. A property that is not certain is omitted. */
export type RuleResolver = (exportId: string) => (Pick<Rule, "id" | "text"> & Partial<Rule>) | undefined;

/** Returns `value` if it is one of `values`. A span file is untrusted input. */
export function parseEnumValue<const Value extends string>(
  value: unknown,
  values: readonly Value[],
): Value | undefined {
  return values.find((candidate) => candidate === value);
}

const SEVERITIES: Severity[] = ["must", "should"];
const ORIGINS: Origin[] = ["policy", "system", "file", "user"];

/** Collects what the spans of one session, and the local project, state about each rule. */
export class RuleTable {
  readonly #rules = new Map<string, AuditedRule>();
  readonly #unresolvedIds = new Set<string>();
  readonly #resolveRule: RuleResolver;

  constructor(resolveRule: RuleResolver) {
    this.#resolveRule = resolveRule;
  }

  /** The number of rules whose text is in no span and resolves nowhere. */
  get unresolvedCount(): number {
    return this.#unresolvedIds.size;
  }

  /** Returns the rule with `exportId`. The same object is updated when a later span describes the rule. */
  getRule(exportId: string): AuditedRule {
    return this.#rules.getOrInsertComputed(exportId, () => {
      const { id = exportId, text, severity, origin = "unknown" as const, source } = this.#resolveRule(exportId) ?? {};
      if (text === undefined) this.#unresolvedIds.add(exportId);
      return { id, text: text ?? `rule ${exportId}`, severity, origin, status: "active", export_id: exportId, source };
    });
  }

  /** Returns the rule that a `dropped` or `violation` span describes. The span overrides the local project. */
  recordRule(attributes: SpanAttributes): AuditedRule {
    const rule = this.getRule(attributes["constraintguard.constraint.id"] ?? "unknown");
    rule.severity = parseEnumValue(attributes["constraintguard.constraint.severity"], SEVERITIES) ?? rule.severity;
    const origin = parseEnumValue(attributes["constraintguard.constraint.origin"], ORIGINS) ?? rule.origin;
    if (rule.origin !== "unknown" && origin !== rule.origin) rule.source = undefined;
    rule.origin = origin;
    const text = attributes["constraintguard.constraint.text"];
    if (text !== undefined) {
      rule.text = text;
      this.#unresolvedIds.delete(rule.export_id);
    }
    return rule;
  }

  /** Adds the rules that a turn span lists. Its counts give their severity if all have the same one. */
  recordActiveRules(attributes: SpanAttributes): void {
    const commonSeverity = SEVERITIES.find(
      (severity) =>
        attributes[`constraintguard.constraints.severity.${severity}`] ===
        attributes["constraintguard.constraints.count"],
    );
    for (const id of attributes["constraintguard.constraints.ids"] ?? []) this.getRule(id).severity ??= commonSeverity;
  }

  /** `activeIds` is undefined if no span has the complete list of the rules that were active at the end. */
  listRules(activeIds: readonly string[] | undefined): AuditedRule[] {
    return [...this.#rules].map(([id, rule]) =>
      activeIds?.includes(id) === false ? { ...rule, status: "inactive" } : rule,
    );
  }
}
