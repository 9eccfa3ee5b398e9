import { hash } from "node:crypto";
import type { Rule } from "../events.ts";
import { getEditedExcerpts } from "../util/text-edits.ts";
import { getAuthoredText } from "./untrusted.ts";

/** Matches the text that may precede a rule: the start of a line, a list marker, or the end of a sentence. */
const RULE_PREFIX = /(?:(?:^|\n)[ \t]*(?:(?:[-*•]|\d+[.)]) +)?|[.!?] +)$/;
const MAX_RULE_PREFIX_LENGTH = 32;

const policyByActiveRules = new WeakMap<readonly Rule[], PolicyText>();

/**
 * The policy rules of a conversation as system prompt text. The text depends only on the rules and is never truncated.
 */
export class PolicyText {
  readonly rules: readonly Rule[];
  /** The text of all `rules`, or undefined if there are none. */
  readonly text: string | undefined;
  #digest: string | undefined;
  #lastSystemPrompt = "";
  #lastAuthoredText = "";
  readonly #maxStatementLength: number;
  #lastMissingText: string | undefined;

  constructor(rules: readonly Rule[]) {
    this.rules = rules;
    this.text = formatRules(rules);
    this.#lastMissingText = this.text;
    this.#maxStatementLength = rules.reduce((max, { text }) => Math.max(max, text.length), 0) + MAX_RULE_PREFIX_LENGTH;
  }

  get digest(): string {
    this.#digest ??= hash("sha1", this.text ?? "", "base64");
    return this.#digest;
  }

  /** Returns the text of the rules that `systemPrompt` does not state verbatim, or undefined if it states all. */
  getMissingText(systemPrompt: string): string | undefined {
    const authoredText = systemPrompt === this.#lastSystemPrompt ? undefined : getAuthoredText(systemPrompt);
    this.#lastSystemPrompt = systemPrompt;
    if (authoredText === undefined) return this.#lastMissingText;
    const excerpts = getEditedExcerpts(this.#lastAuthoredText, authoredText, this.#maxStatementLength);
    this.#lastAuthoredText = authoredText;
    if (this.rules.some(({ text }) => excerpts.some((excerpt) => excerpt.includes(text)))) {
      const missingRules = this.rules.filter(({ text }) => !containsStatement(authoredText, text));
      this.#lastMissingText = missingRules.length === this.rules.length ? this.text : formatRules(missingRules);
    }
    return this.#lastMissingText;
  }
}

let lastPolicy: PolicyText | undefined;

/** Conversations and successive rule sets share one `PolicyText` while they have the same policy rules. */
export function getPolicyText(activeRules: readonly Rule[]): PolicyText {
  const cachedPolicy = policyByActiveRules.get(activeRules);
  if (cachedPolicy) return cachedPolicy;
  const rules = activeRules.filter(({ origin }) => origin === "policy");
  if (lastPolicy?.rules.length !== rules.length || lastPolicy.rules.some((rule, index) => rule !== rules[index]))
    lastPolicy = new PolicyText(rules);
  return policyByActiveRules.getOrInsert(activeRules, lastPolicy);
}

function formatRules(rules: readonly Rule[]): string | undefined {
  const formatSection = (heading: string, severity: Rule["severity"]): string[] => {
    const entries = new Set(rules.flatMap((rule) => (rule.severity === severity ? `- ${rule.text}` : [])));
    return entries.size > 0 ? [heading, ...entries] : [];
  };
  const lines = [
    ...formatSection("Rules from the policy:", "must"),
    ...formatSection("Preferences from the policy:", "should"),
  ];
  return lines.join("\n") || undefined;
}

/**
 * Returns true if `ruleText` is a whole line or sentence of `text`. A match inside a sentence does not count, because
 * the rest of that sentence may negate or restrict it.
 */
function containsStatement(text: string, ruleText: string): boolean {
  for (let start = text.indexOf(ruleText); start >= 0; start = text.indexOf(ruleText, start + 1)) {
    const end = start + ruleText.length;
    const suffixPattern = /[.!?]$/.test(ruleText) ? /^(?:\s|$)/ : /^(?:[.!](?:\s|$)|[\r\n]|$)/;
    const prefix = text.slice(Math.max(start - MAX_RULE_PREFIX_LENGTH, 0), start);
    if (RULE_PREFIX.test(prefix) && suffixPattern.test(text.slice(end, end + 2))) return true;
  }
  return false;
}
