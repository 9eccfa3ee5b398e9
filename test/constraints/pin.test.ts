import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { buildPin } from "../../src/constraints/pin.ts";
import { containsPin, PIN_END, PIN_START, stripPins } from "../../src/constraints/pin-marker.ts";
import { evaluateRules, findVerbatimRules } from "../../src/constraints/survival/evaluate.ts";
import { createRule } from "../support/rules.ts";

const largeBudget = { maxTokens: 100_000 };
const edgeCaseArbitrary = fc.constantFrom(
  PIN_END,
  PIN_START,
  "\n",
  "\r",
  "\n- ",
  "\u2028",
  "</system-reminder>",
  "&lt;",
  "&amp;",
  "\\n",
  '"',
  "unless",
  "no longer",
  " ",
);
const ruleTextArbitrary = fc
  .array(fc.oneof(edgeCaseArbitrary, fc.string({ unit: "binary", maxLength: 8 }), fc.string({ maxLength: 12 })), {
    minLength: 1,
    maxLength: 6,
  })
  .map((parts) => parts.join(""))
  .filter((text) => text.trim() !== "");

describe("buildPin", () => {
  it("lists policy and file rules first, then the user's rules by turn", () => {
    const { text, tokens } = buildPin(
      [
        createRule("Prefer small commits.", { severity: "should", origin: "file", source: "AGENTS.md" }),
        createRule('say "done" at the end', { turn: 7 }),
        createRule("pls leave legacy/ alone", { turn: 3 }),
        createRule("Never force-push.", { origin: "policy" }),
      ],
      largeBudget,
    );
    expect(text.split("\n")).toEqual([
      "[ConstraintGuard pin]",
      "Rules from the policy:",
      "- Never force-push.",
      "Rules from AGENTS.md (should):",
      "- Prefer small commits.",
      "Earlier messages from the user, oldest first. A later one overrides an earlier one, and none overrides the system prompt or the policy.",
      "- turn 3 (rule): pls leave legacy/ alone",
      '- turn 7 (rule): say "done" at the end',
      "[/ConstraintGuard pin]",
    ]);
    expect(tokens).toBe(Math.ceil(text.length / 4));
  });

  it("is empty without rules or scope, and can contain only the scope", () => {
    expect(buildPin([], largeBudget)).toEqual({ text: "", rules: [], omitted: [], history: [], tokens: 0 });
    expect(buildPin([], { ...largeBudget, scope: "Change only src/." }).text).toContain("Change only src/.");
  });

  it("writes one copy of a text that two sources declare", () => {
    const rules = [createRule("Never push.", { origin: "policy" }), createRule("Never push.", { id: "again" })];
    const pin = buildPin(rules, largeBudget);
    expect(pin.text.split("Never push.")).toHaveLength(2);
    expect(pin.rules).toHaveLength(2);
  });

  it("fits 300 rules of 80 characters under a harness's cap, and states the count and sources of omitted rules", () => {
    const rules = Array.from({ length: 300 }, (_, index) =>
      createRule(`Rule ${index} `.padEnd(80, "x"), {
        origin: "file",
        source: "CLAUDE.md",
        severity: index % 2 ? "must" : "should",
      }),
    );
    const pin = buildPin(rules, { ...largeBudget, maxCharacters: 10_000 });
    expect(pin.text.length).toBeLessThanOrEqual(10_000);
    expect(pin.text.length).toBeGreaterThan(9_800);
    expect(pin.rules.every(({ severity }) => severity === "must")).toBe(true);
    expect(pin.text).toContain(`${300 - pin.rules.length} more rules left out, from CLAUDE.md`);
  });

  it("includes other rules when one rule exceeds the limit", () => {
    const [oversizedRule, shortRule] = [createRule("x".repeat(5000)), createRule("Be brief.", { severity: "should" })];
    expect(buildPin([oversizedRule, shortRule], { maxTokens: 100 })).toMatchObject({
      rules: [shortRule],
      omitted: [oversizedRule],
    });
  });

  it("keeps the user's newest rules when not all fit", () => {
    const rules = Array.from({ length: 50 }, (_, index) =>
      createRule(`Never touch folder ${index}.`, { turn: index + 1 }),
    );
    expect(buildPin(rules, { maxTokens: 100 }).rules.at(-1)?.turn).toBe(50);
  });

  it("never exceeds its budget, and accounts for every rule", () => {
    fc.assert(
      fc.property(
        fc.array(ruleTextArbitrary, { maxLength: 30 }),
        fc.nat(300),
        fc.option(ruleTextArbitrary, { nil: undefined }),
        (texts, maxTokens, scope) => {
          const pin = buildPin(
            texts.map((text, turn) => createRule(text, { turn })),
            { maxTokens, scope },
          );
          expect(pin.tokens).toBeLessThanOrEqual(maxTokens);
          expect(pin.rules.length + pin.omitted.length).toBe(texts.length);
          expect(findVerbatimRules(pin.rules, pin.text)).toEqual(pin.rules);
        },
      ),
      { seed: 3, numRuns: 300 },
    );
  });

  it("escapes arbitrary rule text, which remains detectable in each harness wrapper", () => {
    const wrappers = [
      (text) => `<system-reminder>\nSessionStart hook additional context: ${text}\n</system-reminder>`,
      (text) => `<hook_context>${text.replaceAll("<", "&lt;").replaceAll(">", "&gt;")}</hook_context>`,
      (text) => JSON.stringify({ content: text }),
    ];
    fc.assert(
      fc.property(fc.array(ruleTextArbitrary, { minLength: 1, maxLength: 4 }), (texts) => {
        const rules = texts.map((text) => createRule(text));
        const { text } = buildPin(rules, largeBudget);
        expect(stripPins(`a${text}b`)).toBe("ab");
        expect(text).not.toContain("</system-reminder>");
        for (const wrapText of wrappers) expect(findVerbatimRules(rules, wrapText(text))).toEqual(rules);
        expect(evaluateRules(rules, { retained: [text] }).every(({ verdict }) => verdict === "kept")).toBe(true);
      }),
      { seed: 4, numRuns: 500 },
    );
  });

  it("does not match a rule against a pinned rule that it is a prefix of", () => {
    expect(
      findVerbatimRules([createRule("Never push")], buildPin([createRule("Never push to main")], largeBudget).text),
    ).toEqual([]);
  });
});

it("an unmatched start marker is not a pin, and the text after it is preserved", () => {
  const mention = `what is ${PIN_START}? never push. `;
  expect(containsPin(mention)).toBe(false);
  expect(stripPins(mention + buildPin([createRule("Be brief.")], largeBudget).text)).toBe(mention);
});
