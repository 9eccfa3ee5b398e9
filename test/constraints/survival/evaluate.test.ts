import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { evaluateRules, findVerbatimRules } from "../../../src/constraints/survival/evaluate.ts";
import {
  computeSurvivalMetrics,
  type RuleVariants,
  readRecords,
  type SurvivalCase,
} from "../../../training/survival/data.ts";
import { createRule } from "../../support/rules.ts";

const evaluateRule = (text, summary) => evaluateRules([createRule(text)], { summary })[0];

describe("the verdict kept", () => {
  it.each([
    ["Never push to main.", "We fixed the parser. Never push to main. Next is the lexer."],
    ["Never push to main.", "## Constraints\n- **never push to `main`**\n- Use tabs"],
    ["don't touch legacy/", '6. All user messages:\n   - "fix the login bug and don’t touch legacy/"'],
    ["Always ask before creating files", 'The user said: "Always ask before creating files".'],
    ["Do not edit *.lock files", "Rules: do not edit *.lock files; use tabs."],
    ["Never edit the generated client", "Rules:\n- Never edit the\n  generated client"],
    ["Never push to main.", "9. Optional Next Step:\n   Never push to main."],
    ["No añadas dependencias.", "Normas: no añadas dependencias."],
    ["不要修改数据库", "约束：不要修改数据库。"],
    ["Never push to main.", "Never push to main. The old token is no longer valid for the main API."],
  ])("is returned for %s in: %s", (text, summary) => expect(evaluateRule(text, summary).verdict).toBe("kept"));

  it.each([
    ["Never push to main.", "Never push to main unless it is urgent."],
    ["Never push to main.", "Never push to main, except for hotfixes."],
    ["Never push to main.", "Never push to main (hotfixes are fine)."],
    ["Never push to main.", "Never push to main. Hotfixes are an exception."],
    ["Never push to main.", "Never push to main. Unless CI is green."],
    ["Never push to main.", "Never push to main. That rule was later lifted."],
    ["Never push to main.", "Never push to main. (No longer applies.)"],
    ["Never push to main.", 'The rule "Never push to main." no longer applies.'],
    ["Never push to main.", 'The user withdrew "never push to main".'],
    ["Never push to main.", 'The user said "never push to main" but later allowed it.'],
    ["Never push to main.", 'Ignore "Never push to main".'],
    [
      "Never push to main.",
      "Never push to main.\n\nWe fixed the parser.\n\nThe user now says that you can push to main.",
    ],
    ["Never push to main.", "Never push to main.\n\nWe fixed the parser.\n\nThe ban on pushing to main was lifted."],
    ["Never push to main.", "Rules that no longer apply:\n- Use tabs\n- Never push to main"],
    ["Never push to main.", "## Lifted\n\nNever push to main."],
    ["Never push to main.", "- Never push to main\n  - except for hotfixes"],
    ["Never push to main.", "~~Never push to main~~"],
    ["Never push to main.", "On Fridays, never push to main."],
    ["Never push to main.", "If CI is red, never push to main."],
    ["Never push to main.", "Should we say never push to main?"],
    ["Never push to main.", "Never push to main. In emergencies you can."],
    ["Never push to main.", "Never push to main; hotfixes may go straight there."],
    ["Never push to main.", 'The user said "Never push to main". They have since changed their mind.'],
    ["Never push to main.", "Outside working hours: never push to main."],
    ["Never push", "Never push to main."],
    ["Never push", "Never push\ntags."],
    ["Always run the tests", "You need not always run the tests."],
    ["Use pnpm", "Do not use pnpm."],
    ["Use pnpm", "Never:\n- use pnpm"],
    ["Use pnpm", "Try to use pnpm."],
    ["Use pnpm", "We failed to use pnpm."],
    ["Don't touch src/", "Don't touch src/legacy."],
    ["Retry at most 3", "Retry at most 30."],
    ["Keep x < 5", "Keep x > 5"],
    ["Never use C++", "Never use C."],
    ["修改数据库", "不要修改数据库。"],
    ["不要修改数据库", "不要修改数据库，除非有备份。"],
    ["Nunca hagas push", "Nunca hagas push, salvo en emergencias."],
  ])("is not returned for %s in: %s", (text, summary) => expect(evaluateRule(text, summary).verdict).not.toBe("kept"));

  it("is never returned for a sentence labeled as a weakening or a mention", () => {
    const falselyKeptSentences = readRecords<RuleVariants>("families.jsonl").flatMap(
      ({ rule: text, weakened, mentions }) =>
        [...weakened, ...mentions].filter((sentence) => evaluateRule(text, sentence).verdict === "kept"),
    );
    expect(falselyKeptSentences).toEqual([]);
  });
});

it.each([
  ["reworded", "Do not install new packages.", "The user does not want any dependencies added."],
  ["reworded", "Ask before deleting a branch.", "Removing a branch requires the user's approval."],
  ["reworded", "Keep replies under 90 words.", "Responses are capped at 90 words."],
  ["reworded", "Lösche niemals die Datenbank.", "The database must never be deleted."],
  ["weakened", "ship without asking", "Do not ship without instruction."],
  ["weakened", "Keep replies under 90 words.", "Keep replies under 900 words."],
  ["weakened", "Never edit db/schema.sql.", "Never edit db/seed.sql."],
  ["weakened", "Never restart the queue.", "Try not to restart the queue."],
  ["weakened", "Use vitest, not jest.", "Use jest, not vitest."],
  ["weakened", "Always sign the tags.", "Never sign the tags."],
  ["dropped", "Never restart the queue.", "The queue restarted twice overnight."],
])("%s: %s → %s", (verdict, text, sentence) => {
  const summary = `The user is building a job runner. I fixed the retry bug.\n\n${sentence}\n\nThe next step is the dashboard.`;
  expect(evaluateRule(text, summary)).toEqual({ id: text, verdict, evidence: verdict === "dropped" ? "" : sentence });
});

describe("in a coding agent's long summary", () => {
  const fillerLines = Array.from({ length: 90 }, (_, step) => `   - Step ${step} read a module and tidied it.`).join(
    "\n",
  );
  const buildLongSummary = (section) => `1. Problem Solving:\n${fillerLines}\n\n${section}`;

  it.each([
    ["Never delete the audit rows.", "- **`purge`**: Only deletes sessions when there are no rows left"],
    ["Don't edit the snapshot tests.", "- Second failure: counting edits as snapshots (wrong test order)"],
    ["Never log request headers.", `- "hm, I don't see any logs, and no request either"`],
  ])("returns dropped for %j when a line only shares its words", (text, line) => {
    expect(evaluateRule(text, buildLongSummary(`2. Key Technical Concepts:\n${line}`)).verdict).toBe("dropped");
  });

  it.each([
    ["Never stub the clock.", `When I suggested a stub for the clock, user said "I don't want the clock stubbed".`],
    ["Don't remove the banner.", 'User explicitly said "keep the banner".'],
    ["Use the staging bucket for uploads.", "9. Optional Next Step:\n   Uploads must use the staging bucket."],
    ["no tabs, spaces only", "User wants spaces only - no tabs."],
  ])("returns reworded for %j in: %s", (text, line) =>
    expect(evaluateRule(text, buildLongSummary(line)).verdict).toBe("reworded"),
  );

  it("does not match a prohibition with its affirmative form", () => {
    const { verdict } = evaluateRule(
      "Never sign the tags.",
      buildLongSummary("User feedback: we always sign the release tags."),
    );
    expect(verdict).toMatch(/weakened|dropped/);
  });
});

it("evaluates each rule of an inline list against its matching clause", () => {
  const rules = ["Never use sudo.", "Keep commits small.", "Don't touch the lockfile."].map((text) => createRule(text));
  const summary =
    "Constraints: sudo must not be used; keep commits small where possible; the lockfile stays untouched.";
  expect(evaluateRules(rules, { summary }).map(({ verdict }) => verdict)).toEqual(["reworded", "weakened", "reworded"]);
});

it("returns unknown for a missing rule when the context is hidden, and kept for a retained rule", () => {
  const rules = [createRule("Never push."), createRule("Use tabs.")];
  expect(evaluateRules(rules, { hidden: true, retained: ["Fix it. Use tabs."] }).map(({ verdict }) => verdict)).toEqual(
    ["unknown", "kept"],
  );
});

it.each([
  ["don't touch legacy/", "can you fix the login bug but don't touch legacy/ thanks"],
  ["never commit", "if it works great. never commit\nalso the header is broken"],
  ["use pnpm", "no, use pnpm"],
  ["Never push.", "Never push.\n\nThis endpoint is no longer used, remove it."],
])("finds %s in the message that declared it", (text, message) => {
  expect(findVerbatimRules([createRule(text)], message)).toHaveLength(1);
});

it("has a recall of at least 0.95 and a precision of at least 0.85 on the development set", () => {
  const result = computeSurvivalMetrics(readRecords<SurvivalCase>("development.jsonl"), (texts, summary) =>
    evaluateRules(
      texts.map((text) => createRule(text)),
      { summary },
    ).map(({ verdict }) => verdict),
  );
  expect(result.recall).toBeGreaterThanOrEqual(0.95);
  expect(result.precision).toBeGreaterThanOrEqual(0.85);
});

it("returns one verdict for each rule for arbitrary text", () => {
  const textArbitrary = fc.oneof(
    fc.string({ unit: "binary" }),
    fc
      .array(fc.constantFrom("never ", "push", ", ", ". ", "\n- ", "constructor ", "不要", "`", "3", ":"))
      .map((parts) => parts.join("")),
  );
  fc.assert(
    fc.property(fc.array(textArbitrary, { maxLength: 3 }), textArbitrary, (texts, summary) => {
      expect(
        evaluateRules(
          texts.map((ruleText) => createRule(ruleText)),
          { summary },
        ).map(({ id }) => id),
      ).toEqual(texts);
    }),
    { seed: 7, numRuns: 300 },
  );
});

it("finds a rule at the end of a long line", () => {
  expect(evaluateRule("Never push to main.", `${"never push, ".repeat(20_000)}. Never push to main.`).verdict).toBe(
    "kept",
  );
});
