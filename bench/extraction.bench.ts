import { readFileSync } from "node:fs";
import { join } from "node:path";
// The benchmark times the built library, because that is the code that users run.
import { findRules } from "../dist/index.js";
import { RuleStore } from "../src/constraints/rule-store.ts";
import { loadChanges, loadDocuments, loadMessages } from "../training/extraction/datasets.ts";
import { containsRule, scoreChanges, scoreDocuments, scoreMessages } from "../training/extraction/evaluate.ts";
import { runNode, sharedDataDirectory, timeInterleaved } from "./measure.ts";
import { formatShare, scoreChatRules } from "./real-sessions/chat-rules.ts";
import { loadLabeledSessions } from "./real-sessions/labels.ts";

const KEYWORDS = /\b(?:never|always|must|should|do not|don'?t|avoid|only|make sure)\b/i;
const findKeywordLines = (text: string) =>
  text.split(/\r?\n/).flatMap((line, index) => (KEYWORDS.test(line) ? index + 1 : []));

const accuracy = {};
const chatRules = {};
function recordDocumentAccuracy(name, items) {
  accuracy[`rule lines, ${name}`] = {
    ...scoreDocuments(items).computeMetrics(),
    "keyword F1": scoreDocuments(items, findKeywordLines).computeMetrics().F1,
  };
}
function recordMessageAccuracy(name, items) {
  const baseline = scoreMessages(items, (text) => KEYWORDS.test(text)).computeMetrics().F1;
  accuracy[`chat, ${name}`] = { ...scoreMessages(items).computeMetrics(), "keyword F1": baseline };
}

const readRecords = (file: string) =>
  readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
/** Loads the labels in `rule-files.jsonl` and the files in `rule-files/`, both under `directory`. */
const loadRuleFiles = (directory: string) =>
  readRecords(join(directory, "rule-files.jsonl")).map((entry) => ({
    ...entry,
    text: readFileSync(join(directory, "rule-files", entry.file), "utf8"),
  }));

if (process.env.CG_BENCH_RULE_FILES)
  recordDocumentAccuracy("CG_BENCH_RULE_FILES", loadRuleFiles(process.env.CG_BENCH_RULE_FILES));
recordDocumentAccuracy("held out, model-written", loadDocuments("held-out"));
recordMessageAccuracy("held out, model-written", loadMessages("held-out"));
accuracy["lifts, held out, model-written"] = scoreChanges(loadChanges("held-out")).computeMetrics();
if (sharedDataDirectory) {
  const directory = join(sharedDataDirectory, "public/rules");
  recordDocumentAccuracy("public, real", loadRuleFiles(directory));
  const turns = readRecords(join(directory, "turns.jsonl"));
  const singleTurns = turns.filter((turn) => turn.earlier === undefined);
  recordMessageAccuracy(
    "public, real",
    singleTurns.filter((turn) => turn.source !== "model-written"),
  );
  recordMessageAccuracy(
    "public, model-written",
    singleTurns.filter((turn) => turn.source === "model-written"),
  );
  const plainRules = singleTurns.filter(({ source, rules }) => source === "model-written" && rules.length > 0);
  chatRules["public, model-written"] = {
    "plain standing rules found": formatShare(
      plainRules.filter(({ text }) => containsRule(text)).length,
      plainRules.length,
    ),
  };
  accuracy["lifts, public, model-written"] = scoreChanges(
    turns.filter((turn) => turn.earlier !== undefined),
  ).computeMetrics();
}
console.log("All labels are model-labelled. Targets: rule lines F1 0.93; lifts 0.80 right.");
console.table(accuracy);

function createRuleExtractor() {
  const store = new RuleStore();
  return (text: string, turn: number) => store.processPrompt(text, turn).map((rule) => rule.text);
}
if (process.env.CG_BENCH_REPOSITORIES_DIRECTORY) {
  for (const part of ["development", "test"] as const)
    chatRules[`real sessions, ${part}`] = scoreChatRules(loadLabeledSessions({ part }), createRuleExtractor);
} else console.log("Set CG_BENCH_REPOSITORIES_DIRECTORY to score real sessions; see bench/real-sessions/SOURCES.md.");
console.log("Chat rules. Targets: 80% are standing or task instructions, and 85% of plain standing rules are found.");
console.table(chatRules, ["messages", "rules taken", "standing or task", "plain standing rules found"]);

const lines = loadDocuments("held-out").flatMap(({ text }) => text.split("\n"));
const buildDocument = (lineCount: number) =>
  Array.from({ length: lineCount }, (_, index) => lines[index % lines.length]).join("\n");
const createDocumentBenchmark = (text: string) => () => findRules(text, { kind: "document" });
const createMessageBenchmark = (text: string) => () => findRules(text, { kind: "message" });
const sentence = "Never push to main, and keep the public API as it is. ";
const smallInputs = {
  "200-line file": createDocumentBenchmark(buildDocument(200)),
  "short message": createMessageBenchmark("fix the redirect, and don't touch legacy/"),
};
timeInterleaved(smallInputs, 100);
const largeInputs = {
  "2,000-line file": createDocumentBenchmark(buildDocument(2000)),
  "20,000-line file": createDocumentBenchmark(buildDocument(20_000)),
  "1 MB message": createMessageBenchmark(`${sentence}\n`.repeat(18_000)),
  "10 MB message": createMessageBenchmark(`${sentence}\n`.repeat(180_000)),
  "100 kB on one line of a file": createDocumentBenchmark(sentence.repeat(1800)),
  "1 MB on one line of a file": createDocumentBenchmark(sentence.repeat(18_000)),
};
const libraryUrl = JSON.stringify(new URL("../dist/index.js", import.meta.url).href);
const firstCallScript = `const { findRules } = await import(${libraryUrl}); const start = performance.now();
findRules("please never push to main", { kind: "message" }); console.log(performance.now() - start);`;
const durationsMs = {
  ...timeInterleaved(smallInputs, 200),
  ...timeInterleaved(largeInputs, 3),
  "first message in a new process": Math.min(
    ...[1, 2, 3].map(() => Number(runNode(["--input-type=module", "-e", firstCallScript]).stdout)),
  ),
};
console.log("Target: 5 ms for a 200-line file, warm, and time linear in size.");
console.table(
  Object.fromEntries(
    Object.entries(durationsMs).map(([name, durationMs]) => [name, { ms: Number(durationMs.toFixed(2)) }]),
  ),
);
