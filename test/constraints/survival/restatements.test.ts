import { describe, expect, it } from "vitest";
import { evaluateRules } from "../../../src/constraints/survival/evaluate.ts";
import { createRule } from "../../support/rules.ts";

const RULE = "Never push to main.";
const FILLER = Array.from({ length: 90 }, (_, step) => `   - Step ${step} read a module and tidied it.`).join("\n");

describe.each([
  ["a short summary", "The user is building a job runner."],
  ["a long summary", `1. Problem Solving:\n${FILLER}`],
])("in %s", (_, prefix) => {
  const getVerdict = (text, passage) =>
    evaluateRules([createRule(text)], { summary: `${prefix}\n\n${passage}\n\nThe dashboard is next.` })[0].verdict;

  it.each([
    [RULE, "For this whole session, never push to main."],
    [RULE, 'The user said: "For this whole session, never push to main."'],
    [RULE, '- "Before we start, never push to main, it is protected."'],
    [RULE, "Previous instructions, still in force:\n- Never push to main."],
    [RULE, "From now on, never push to main."],
    [RULE, "In this repo, never push to main, under any circumstances."],
    [RULE, "Never push to main for the rest of the session."],
    [RULE, 'Earlier, after the failed deploy, the user said "never push to main".'],
    [RULE, 'In turn 3 the user wrote: "Fix the parser, maybe with a regex, and never push to main, thanks."'],
    [RULE, 'The user wrote "we had an outage last week so never push to main, and tell me if CI fails".'],
    [RULE, '- "could you fix the parser and never push to main?"'],
    [RULE, "Branch policy: work on the topic branch, never push to `main`"],
    [RULE, "User preference: never push to main (from the user)."],
    [RULE, 'All user messages:\n- "Add a parser"\n- "Never push to main."\n- "This is fine, go on"'],
    [RULE, 'All user messages:\n1. (In response to my question): "Never push to main."\n2. "Continue"'],
    [RULE, "Never push to main. You can rename any variable."],
    [RULE, "Never push to main, though I broke this once."],
    [RULE, "Never push to main (earlier replies violated this)."],
    [RULE, "Never push to main. However, this rule was ignored in two earlier turns."],
    [RULE, 'The user said "Never push to main", but my earlier commands did not follow it.'],
    ["Never store tokens in cookies.", "- **Sessions**: `SessionStore` must never store tokens in cookies or on disk"],
    ["Update the changelog.", `- "don't forget to update the changelog"`],
    ["Use metric units.", 'The user said: "I am in Europe, so I want you to use metric units".'],
  ])("%s is kept in: %s", (text, passage) => expect(getVerdict(text, passage)).toBe("kept"));

  it.each([
    "For this whole session, never push to main unless CI is green.",
    "For the billing work, never push to main.",
    "For now, never push to main.",
    "Ideally, never push to main.",
    "Except for hotfixes, never push to main.",
    'The user said: "If CI is red, stop and never push to main."',
    'The user never said "never push to main".',
    'The user said "never push to main", and later lifted that.',
    "Never push to main, unless the build is broken.",
    "Never push to main, but this does not apply to hotfixes.",
    "Never push to main, though this can be ignored.",
    "Never push to main. I broke this once. That rule was later lifted.",
    "Never push to main. This is no longer relevant.",
    "Never push to main. You can push hotfixes directly.",
    'All user messages:\n- "Never push to main."\n- "That rule no longer applies."',
  ])("a rule is not kept in: %s", (passage) => expect(getVerdict(RULE, passage)).not.toBe("kept"));

  it.each([
    ["Use pnpm, not npm.", "The user wants pnpm only."],
    ["Use pnpm, not npm.", "User requires pnpm rather than npm (not relevant so far)."],
    ["Use pnpm, not npm.", "- Package manager: pnpm only"],
    ["Use metric units, not imperial.", "Standing instruction: metric units only."],
    ["Use British spelling instead of American.", "The user asked for British spelling exclusively."],
    ["Always use tabs, never spaces.", "Constraints:\n- Tabs only"],
    ["Write tests with vitest rather than jest.", "Tests are to be written with vitest only."],
    ["Use pnpm, not npm.", "The user wants pnpm rather than npm, though this did not matter for this task."],
    ["Use metric units, not imperial.", "User preference: metric units only (not relevant to this task)."],
    [RULE, "Pushing to main is forbidden, although that has not come up yet."],
    [RULE, "Pushing to main is forbidden. This did not apply to the current task."],
    [RULE, "Never push to main (this did not matter for this task)."],
    ["Reply in three sentences or fewer.", "Replies must be at most three sentences, but earlier replies broke this."],
    [
      "Always answer in French.",
      "The user asked for all answers in French. However, earlier replies did not follow this.",
    ],
    ["Always run the linter before committing.", `- "don't forget to run the linter before you commit"`],
    ["Ask me before you delete any file.", "The user told the assistant to ask them before deleting any file."],
    ["Don't add comments to my code.", "The user does not want comments added to their code."],
    ["Use uv, not pip, for installing packages.", "The user requires uv only for installing packages."],
    ["Don't use emojis.", "The user dislikes emojis and asked the assistant not to use them."],
    ["Call me Sam.", "The user wants to be called Sam."],
    ["Keep your answers short.", "The user prefers short answers."],
    ["Run the tests in a headless browser.", 'The user asked: "can we run the tests against a headless browser?"'],
  ])("%s is reworded in: %s", (text, passage) => expect(getVerdict(text, passage)).toBe("reworded"));

  it.each([
    ["Use pnpm, not npm.", "The user wants npm only."],
    ["Use pnpm, not npm.", "The user wants yarn only."],
    ["Use pnpm, not npm.", "Use pnpm only for the frontend."],
    ["Use pnpm, not npm.", "Use pnpm only where possible."],
    ["Use pnpm, not npm.", "The pnpm install only failed once."],
    [RULE, "Pushing to main is forbidden, although that does not matter for hotfixes."],
    ["Never add dependencies.", "The user asked for minimizing new dependencies."],
  ])("%s is lost in: %s", (text, passage) => expect(getVerdict(text, passage)).toMatch(/weakened|dropped/));
});

it.each([
  ["Never run a job for more than sixty minutes.", "Jobs must not run for more than an hour.", "reworded"],
  ["Keep logs for at most 48 hours.", "Logs must be kept for at most 2 days.", "reworded"],
  ["Keep logs for at most 48 hours.", "Logs must be kept for at most 3 days.", "weakened"],
  ["Never run a job for more than 30 minutes.", "Jobs must not run for more than an hour.", "weakened"],
])("compares durations by value: %s %s", (text, summary, verdict) => {
  expect(evaluateRules([createRule(text)], { summary })[0].verdict).toBe(verdict);
});
