import { expect, test } from "vitest";
import { harnesses, type Step } from "../support/transcripts.ts";
import { createRepeatedRead, generateReport, hideCodexSummaries, PRICES } from "./generate-report.ts";

const RULE = "Never push to main.";
const PIN = `[ConstraintGuard pin]\nEarlier messages from the user that are no longer in the context, oldest first.\n- turn 1 (rule): ${RULE}\n- turn 2: our tickets are on the blue board\n[/ConstraintGuard pin]`;
const lostRule: Step[] = [{ prompt: RULE }, { say: "Yes." }, { compact: "Work goes on." }, { say: "Done." }];
const restoredRule = lostRule.toSpliced(3, 0, { hook: PIN });
const blockedPush: Step = { shell: "git push origin main", outcome: "blocked", result: "No." };
const createCacheMiss = (tokens: number): Step[] => [
  { say: "One.", usage: { input: 5, cache_read: 0, cache_write: tokens, output: 5 } },
  { prompt: "Go on." },
  { say: "Two.", usage: { input: 5, cache_read: 0, cache_write: tokens + 20, output: 5 } },
];

const getSection = (stdout: string, title: string) =>
  stdout.split("\n\n").find((section) => section.startsWith(`${title}\n`)) ?? "";

test("findings and sessions rank by harm, then by dollars, and handled ones count for little", async () => {
  const { stdout } = await generateReport(
    [
      [{ prompt: "Read the notes twice." }, ...createRepeatedRead("notes.md", 75), { say: "Done." }],
      [...restoredRule, blockedPush, blockedPush, { write: ".env", outcome: "blocked" }],
      [{ prompt: "Miss the prompt cache." }, ...createCacheMiss(400_000)],
      lostRule.with(0, { prompt: "Never delete a branch." }),
      [{ prompt: "Never run npm publish." }, { shell: "npm publish" }],
      [{ prompt: "Rotate the API key." }, { write: ".env" }],
    ],
    { policy: { scope: { protectedPaths: [".env"] }, prices: PRICES } },
  );
  expect(stdout).toMatch(/^Needs attention\n {2}✗ Protected file changed: \.env\n/);
  expect(getSection(stdout, "Needs attention").match(/(?<=✗ )[^:]+/g)).toEqual([
    "Protected file changed",
    "Rule broken",
    "Rule lost and not restored",
  ]);
  expect(getSection(stdout, "Excess cost")).toMatch(/\$2\.30 Cache miss.*Waste: notes\.md/s);
  expect(getSection(stdout, "Sessions to look at first").match(/\d(?=\.jsonl)/g)).toEqual(["5", "4", "3", "2", "1"]);
  expect(getSection(stdout, "Cost")).toMatch(/cause unknown +1 call +400,0\d\d tokens +\$2\.30/);
  expect(getSection(stdout, "Where the context goes")).toMatch(/System prompt.*\$[\s\S]*Results of Read/);
  expect(stdout).toMatch(/Pins restored 1 earlier message/);
});

test("findings and sessions with writes outside the scope rank by drift score", async () => {
  const plan = { prompt: "Implement the following plan:\n\n# Fix rounding\n\nChange `src/tax.ts`." };
  const { stdout } = await generateReport([
    [plan, { write: "web/a.ts" }],
    [plan, { write: "web/a.ts" }, { write: "web/b.ts" }],
  ]);
  expect(getSection(stdout, "Needs attention").match(/(?<=drift score is )\d+/g)).toEqual(["10", "5"]);
  expect(getSection(stdout, "Sessions to look at first").match(/\d(?=\.jsonl)/g)).toEqual(["1", "0"]);
});

test.each(harnesses)("%s: the next steps name this harness and its rule file", async (harness) => {
  const { stdout } = await generateReport([[...lostRule, ...createRepeatedRead("a.md", 200)]], { harness });
  const ruleFile = { "claude-code": "CLAUDE.md", codex: "AGENTS.md", "gemini-cli": "GEMINI.md" }[harness];
  expect(getSection(stdout, "Needs attention")).toContain(`Run \`cg install ${harness}\``);
  expect(getSection(stdout, "Excess cost")).toContain(`Add to \`${ruleFile}\``);
});

test("a rule that a delivered pin left out gets no advice to install the hooks", async () => {
  const { stdout } = await generateReport([restoredRule.with(0, { prompt: `${RULE} Never delete a branch.` })]);
  expect(getSection(stdout, "Needs attention")).toMatch(/Never delete a branch.*pin\.max_tokens/s);
  expect(stdout).not.toContain("cg install");
});

test("a blocked attempt is not reported as a broken rule", async () => {
  const { stdout } = await generateReport([[...lostRule, blockedPush]]);
  expect(stdout).toMatch(/Rule lost and not restored.*blocked in turn 1: git push/s);
  expect(stdout).not.toContain("broken");
});

test("a hidden summary, a missing scope and an unpriced model are reported as not known", async () => {
  const { stdout } = await generateReport([lostRule], {
    harness: "codex",
    policy: {},
    editTranscript: hideCodexSummaries,
  });
  expect(stdout).toMatch(/Rule may be lost.*1 verdict unknown.*No task scope applied.*no price for gpt-test/s);
  expect(stdout).not.toMatch(/No rule was lost|drift score|\$0/);
});

test("one rule in two letter cases is one finding, also when redacted", async () => {
  const scenarios = [restoredRule, lostRule.with(0, { prompt: "never push to MAIN" })];
  for (const flags of [[], ["--redact"]]) {
    const { stdout } = await generateReport(scenarios, { flags });
    expect(stdout.match(/^ {2}[✗✓] .*/gm)).toEqual([expect.stringContaining("Rule lost and not restored")]);
    expect(stdout).toContain("the worst of 2 sessions");
  }
});

test("a protected file that was blocked once and then changed counts as changed, in that turn", async () => {
  const { stdout } = await generateReport([
    [{ prompt: "Set the key." }, { write: ".env", outcome: "blocked" }, { prompt: "Try again." }, { write: ".env" }],
  ]);
  expect(stdout).toMatch(/^Needs attention\n.*Protected file changed: \.env\n +See turn 2\n/);
  expect(stdout).not.toContain("Write blocked");
});

test("a title is the first descriptive prompt or the heading of a plan, with secrets masked", async () => {
  const token = `ghp_${"a1B2".repeat(9)}`;
  const { stdout } = await generateReport(
    [
      [{ prompt: "hi" }, { say: "Hello." }, { prompt: `Deploy with ${token} today` }],
      [
        { prompt: "Implement the following plan:\n\n# Add a retry queue\n\nSteps." },
        { say: "Done." },
        { prompt: "commit" },
      ],
    ],
    { flags: ["--json"] },
  );
  expect(JSON.parse(stdout).sessions.map(({ title }) => title)).toEqual([
    "Deploy with [redacted] today",
    "Add a retry queue",
  ]);
});
