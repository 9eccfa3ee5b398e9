import type { Rule } from "../../src/events.ts";

export function createRule(text: string, overrides: Partial<Rule> = {}): Rule {
  return {
    id: text,
    exportId: text,
    text,
    severity: "must",
    origin: "user",
    status: "active",
    confidence: 1,
    ...overrides,
  };
}
