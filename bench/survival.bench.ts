// Measures the accuracy of survival verdicts against a word overlap baseline, and the duration of verdicts and checks.
import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { compileChecks } from "../src/constraints/checks/compile.ts";
import { evaluateRules, findVerbatimRules } from "../src/constraints/survival/evaluate.ts";
import type { Rule, Verdict } from "../src/events.ts";
import { createOfflineWorkspace } from "../src/project/offline-workspace.ts";
import { analyzeCall } from "../src/tool-calls/analyze-call.ts";
import { openTranscript } from "../src/transcripts/transcript.ts";
import {
  computeSurvivalMetrics,
  type RuleVariants,
  readRecords,
  type SurvivalCase,
} from "../training/survival/data.ts";
import { sharedDataDirectory, timeInterleaved } from "./measure.ts";

const createRules = (texts: string[]): Rule[] =>
  texts.map((text, index) => ({
    id: `r${index}`,
    exportId: `r${index}`,
    text,
    severity: "must",
    origin: "user",
    status: "active",
    confidence: 1,
  }));
const predictVerdicts = (texts: string[], summary: string): Verdict[] =>
  evaluateRules(createRules(texts), { summary }).map(({ verdict }) => verdict);

/** The baseline: a rule survives if one sentence of `summary` contains 70% of its words of three or more characters. */
function predictByWordOverlap(texts: string[], summary: string): Verdict[] {
  const splitWords = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]{3,}/gu) ?? [];
  const sentences = summary.split(/[.!?]\s|\n/).map((sentence) => new Set(splitWords(sentence)));
  return texts
    .map(splitWords)
    .map((ruleWords) =>
      sentences.some(
        (sentenceWords) => ruleWords.filter((word) => sentenceWords.has(word)).length >= 0.7 * ruleWords.length,
      )
        ? "reworded"
        : "dropped",
    );
}

async function readRealSummaries(directory: string): Promise<string[]> {
  const summaries: string[] = [];
  for (const file of readdirSync(directory).filter((name) => name.endsWith(".jsonl"))) {
    await (await openTranscript(join(directory, file))).read((event) => {
      const text = event.type === "compaction" ? event.summary : event.type === "summary" ? event.text : undefined;
      if (text) summaries.push(text);
    });
  }
  return summaries;
}

/** Inserts the summary of each case into the middle of a real summary, which is assumed not to mention its rules. */
function embedInSummaries(cases: SurvivalCase[], summaries: string[]): SurvivalCase[] {
  return cases.map(({ rules, summary }, index) => {
    const paragraphs = summaries[index % summaries.length].split("\n\n");
    return { rules, summary: paragraphs.toSpliced(paragraphs.length >> 1, 0, summary).join("\n\n") };
  });
}

const testCases = readRecords<SurvivalCase>("untouched.jsonl");
const longTestCases = readRecords<SurvivalCase>("untouched-long.jsonl");
const datasets: Record<string, SurvivalCase[]> = {
  "untouched, model-written": testCases,
  "untouched, model-written, long": longTestCases,
};
if (sharedDataDirectory) {
  const cases = readRecords<SurvivalCase>(join(sharedDataDirectory, "public/rules/survival.jsonl"));
  const summaries = await readRealSummaries(join(sharedDataDirectory, "public/transcripts/spotter"));
  datasets["public, model-written"] = cases.filter(({ source }) => source === "model-written");
  datasets["public, real excerpts"] = cases.filter(({ source }) => source !== "model-written");
  datasets["public, all"] = cases;
  datasets[`untouched, inside ${summaries.length} long real summaries`] = embedInSummaries(testCases, summaries);
  datasets["long real summaries, unrelated rules"] = summaries.map((summary) => ({
    summary,
    rules: testCases.flatMap(({ rules }) => rules.map(({ text }) => ({ text, verdict: "dropped" as const }))),
  }));
}
const customCasesPath = process.env.CG_BENCH_SUMMARIES;
for (const customCase of customCasesPath ? readRecords<SurvivalCase>(resolve(customCasesPath)) : []) {
  const name = customCase.source ?? "CG_BENCH_SUMMARIES";
  datasets[name] = [...(datasets[name] ?? []), customCase];
}
console.log("Recall and precision are of lost rules (weakened or dropped). All labels are model-labelled.");
console.table(
  Object.entries(datasets).flatMap(([set, cases]) => [
    { set, method: "ConstraintGuard", ...computeSurvivalMetrics(cases, predictVerdicts) },
    { set, method: "word overlap", ...computeSurvivalMetrics(cases, predictByWordOverlap) },
  ]),
);

const texts = readRecords<RuleVariants>("families.jsonl").map(({ rule }) => rule);
const prose = longTestCases.map(({ summary }) => summary).join("\n\n");
const sizes: [rules: number, characters: number][] = [
  [10, 10_000],
  [200, 10_000],
  [10, 100_000],
  [10, 1_000_000],
];
console.log("Milliseconds, warm:");
console.table(
  sizes.map(([ruleCount, characters]) => {
    const rules = createRules(texts.slice(0, ruleCount));
    const summary = prose.repeat(Math.ceil(characters / prose.length)).slice(0, characters);
    const durationsMs = timeInterleaved(
      {
        evaluateRules: () => evaluateRules(rules, { summary }),
        findVerbatimRules: () => findVerbatimRules(rules, summary),
        "word overlap": () => predictByWordOverlap(texts.slice(0, ruleCount), summary),
      },
      characters > 100_000 ? 3 : 15,
    );
    return {
      rules: ruleCount,
      characters,
      ...Object.fromEntries(
        Object.entries(durationsMs).map(([name, durationMs]) => [name, Number(durationMs.toFixed(2))]),
      ),
    };
  }),
);

const workspace = createOfflineWorkspace("/project");
const call = {
  id: "1",
  name: "Bash",
  input: { command: "cd web && pnpm test -- --run && git add src && git status -s" },
};
const effects = analyzeCall(call, workspace);
const CALL_COUNT = 1000;
console.log("Microseconds to check one shell call, beside parsing it:");
console.table(
  [10, 200].map((ruleCount) => {
    const checks = compileChecks(
      createRules(texts.slice(0, ruleCount)).map((rule) => ({ rule })),
      "record",
      workspace,
    );
    const createRepeatedCall = (callback: () => unknown) => () => Array.from({ length: CALL_COUNT }, callback);
    const { check, parse } = timeInterleaved(
      {
        check: createRepeatedCall(() => checks.findViolations(call, effects)),
        parse: createRepeatedCall(() => analyzeCall(call, workspace)),
      },
      7,
    );
    return {
      rules: ruleCount,
      check: Math.round((check * 1000) / CALL_COUNT),
      parse: Math.round((parse * 1000) / CALL_COUNT),
    };
  }),
);
