import type { Attributes } from "@opentelemetry/api";
import { normalizeRuleText } from "../constraints/ids.ts";
import type { SessionOptions } from "../engine/session.ts";
import { type PolicyRule, validatePolicy } from "../project/policy.ts";
import type { ConversationId } from "./conversation-id.ts";
import { assertOption } from "./settings.ts";

/** The options of `guard.run`. */
export interface RunOptions {
  /** Runs with the same ID are turns of one conversation. If it is omitted, the conversation ends with the run. */
  conversationId?: ConversationId;
  /** The `gen_ai.agent.name` of the run's spans. It overrides the name that an adapter reads from its SDK. */
  agentName?: string;
  /** Rules that are added to the policy for this run only, such as those of a tenant. They may have checks. */
  constraints?: readonly (string | PolicyRule)[];
  /** Attributes for the spans of this run. Predicates receive them too. */
  attributes?: Attributes;
}

/** The validated settings of one run. */
export interface RunSettings {
  agentName: string | undefined;
  attributes: Attributes | undefined;
  /** The engine options of the guard, with the run's rules appended to the policy. */
  session: SessionOptions;
}

/** The part of a run context that selects the rules and span attributes of a call. */
export interface RunScope {
  /** The settings of the enclosing `guard.run`. */
  run?: RunSettings;
  /** The current agent of an SDK that reports it through events and not in its requests. */
  sdkAgentName?: string;
}

const FUNCTION_NAME = "guard.run";

/**
 * Validates `options` and applies them on top of `inherited`.
 *
 * @throws {ConstraintGuardError} If an option is invalid, because the run would otherwise proceed without its rules.
 */
export function resolveRunSettings(options: RunOptions | undefined, inherited: RunSettings): RunSettings {
  const { agentName, constraints, attributes } = options ?? {};
  if (agentName == null && constraints == null && attributes == null) return inherited;
  assertOption(typeof (agentName ?? "") === "string", "options.agentName", "a string", agentName, FUNCTION_NAME);
  const isRecord = typeof (attributes ?? {}) === "object" && !Array.isArray(attributes);
  assertOption(isRecord, "options.attributes", "an object", attributes, FUNCTION_NAME);
  if (constraints != null) validatePolicy({ constraints }, FUNCTION_NAME);
  return {
    agentName: agentName || inherited.agentName,
    attributes: attributes ? { ...inherited.attributes, ...attributes } : inherited.attributes,
    session: constraints?.length ? appendPolicyRules(inherited.session, constraints) : inherited.session,
  };
}

function toPolicyRule(entry: string | PolicyRule): PolicyRule {
  return typeof entry === "string" ? { text: entry } : entry;
}

function appendPolicyRules(session: SessionOptions, entries: readonly (string | PolicyRule)[]): SessionOptions {
  const rules = (session.policy?.constraints ?? []).map(toPolicyRule);
  const rulesByCheckedText = new Map(
    rules.flatMap((rule) => (rule.check ? [[normalizeRuleText(rule.text), rule]] : [])),
  );
  for (const rule of entries.map(toPolicyRule)) {
    const duplicateRule = rule.check && rulesByCheckedText.get(normalizeRuleText(rule.text));
    // Equal rules share one check, so without a distinct ID the run's check would replace that of the policy.
    const replacesCheck = duplicateRule && duplicateRule.check !== rule.check;
    rules.push(replacesCheck ? { ...rule, id: `${rule.id ?? "run"}-${rules.length}` } : rule);
  }
  return { ...session, policy: { ...session.policy, constraints: rules } };
}
