// Times each CLI command as a separate process, on small and large inputs, relative to an empty Node script.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { createTranscript } from "../test/support/transcripts.ts";
import { computeMedian, executable, runNode, timeInterleaved } from "./measure.ts";

const cwd = mkdtempSync(join(tmpdir(), "cg-bench-"));
const options = { cwd, env: { HOME: cwd, CG_HOME: join(cwd, "home"), CG_RESIDENT: "0" } };
const writeInput = (name: string, content: unknown) =>
  writeFileSync(join(cwd, name), typeof content === "string" ? content : JSON.stringify(content));

for (const [size, count] of [
  ["small", 10],
  ["large", 1000],
] as const) {
  const texts = Array.from({ length: count }, (_, index) => `Never deploy service-${index} on a Friday.`);
  const formatConstraintsBlock = (rules: string[]) =>
    `\`\`\`constraints\n${rules.map((text) => `must: ${text}\n`).join("")}\`\`\`\n`;
  writeInput(`${size}.md`, formatConstraintsBlock(texts));
  writeInput(`${size}-after.md`, formatConstraintsBlock(texts.slice(count / 2)));
  writeInput(`${size}-prose.md`, `# Rules\n\n${texts.map((text) => `- ${text}\n`).join("")}`);
  writeInput(
    `${size}-summary.md`,
    texts
      .slice(count / 2)
      .join(" ")
      .replaceAll("Never", "Do not"),
  );
  writeInput(
    `${size}-set.json`,
    texts.map((text, index) => ({ id: `rule-${index}`, text, severity: "must" })),
  );
  writeInput(
    `${size}-reads.json`,
    Array.from({ length: 10 * count }, (_, index) => ({ path: `file-${index}`, tokens: 100, used: index % 7 > 0 })),
  );
  const reads = texts.map((result, index) => ({ read: `src/${index}.ts`, result: result.repeat(50) }));
  writeInput(
    `${size}.jsonl`,
    createTranscript("claude-code", [{ prompt: texts[0] }, ...reads, { compact: "Read the code." }, { say: "Done." }]),
  );
}
writeInput("empty.cjs", "");
writeInput("constraintguard.json", { constraints: ["Never force-push."], scope: { protectedPaths: [".env"] } });
mkdirSync(join(cwd, "src"));
writeInput("src/a.ts", "");
const runGit = (...args: string[]) =>
  execFileSync("git", ["-c", "user.name=bench", "-c", "user.email=bench@example.com", ...args], { cwd });
runGit("init", "-q");
runGit("add", ".");
runGit("commit", "-qm", "Start");

const sizedCommands = [
  "validate SIZE-set.json",
  "extract SIZE.md",
  "extract SIZE-prose.md",
  "pin SIZE-set.json SIZE-summary.md",
  "conformance SIZE.md SIZE-after.md",
  "conformance SIZE-prose.md SIZE-summary.md",
  "budget SIZE-reads.json",
  "otel constraints SIZE.md",
  "otel conformance SIZE.md SIZE-after.md",
  "otel budget SIZE-reads.json",
  "rules SIZE.jsonl",
  "audit SIZE.jsonl --no-cache",
  "audit SIZE.jsonl --no-cache --html report.html",
  "otel trace SIZE.jsonl --out spans.json",
];
const unsizedCommands = [
  "--help",
  "scope init --files src/a.ts",
  "scope check src/a.ts",
  "scope explain src/a.ts",
  "scope status",
  "scope stats",
  "otel scope src/a.ts",
  "status",
  "config",
  "install claude-code --dry-run",
];

function timeCommand(command: string, rounds: number) {
  const { runEmptyScript: empty, runCliCommand: ours } = timeInterleaved(
    {
      runEmptyScript: () => runNode(["empty.cjs"], options),
      runCliCommand: () => runNode([executable, ...command.split(" ")], options),
    },
    rounds,
  );
  return `${ours.toFixed(0)} ms (${(ours / empty).toFixed(1)})`;
}

try {
  console.log(
    "Median time, and in brackets its ratio to an empty Node script. Small is 10 rules or reads; large is 1,000.\n",
  );
  console.log("| Command | Small | Large |\n| --- | --- | --- |");
  for (const command of unsizedCommands) console.log(`| \`cg ${command}\` | ${timeCommand(command, 15)} | |`);
  for (const command of sizedCommands) {
    const times = [
      timeCommand(command.replaceAll("SIZE", "small"), 15),
      timeCommand(command.replaceAll("SIZE", "large"), 5),
    ];
    console.log(`| \`cg ${command.replace(/SIZE-?/g, "").replaceAll(" .", " file.")}\` | ${times.join(" | ")} |`);
  }
  const library = pathToFileURL(resolve(executable, "../index.js"));
  writeInput(
    "import.mjs",
    `const start = performance.now(); await import("${library}"); console.log(performance.now() - start);`,
  );
  const imports = Array.from({ length: 15 }, () => Number(runNode(["import.mjs"], options).stdout));
  console.log(`\nImporting the library: ${computeMedian(imports).toFixed(1)} ms`);
} finally {
  rmSync(cwd, { recursive: true });
}
