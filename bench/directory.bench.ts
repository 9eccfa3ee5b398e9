// Times `cg audit` and `cg otel trace` on a directory of distinct real sessions, against ccusage.
// Set CG_BENCH_REPOSITORIES_DIRECTORY to the clones that real-sessions/SOURCES.md lists.
import { appendFileSync, linkSync, mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { formatCount } from "../src/util/format.ts";
import { installPeers } from "./install-peers.ts";
import { computeMedian, executable, measureNodeProcess, sharedDataDirectory } from "./measure.ts";
import { writeTranscripts } from "./real-sessions/corpus.ts";
import { loadSessions } from "./sessions.ts";

const CCUSAGE_VERSION = "19.0.3";
const ROUND_COUNT = Number(process.env.CG_BENCH_ROUNDS ?? 5);
const OUTPUTS = { terminal: [], "`--json`": ["--json"], "`--html`": ["--html", "report.html"] };

type Measurement = Record<"wall" | "cpu" | "memory", number>;

const cwd = mkdtempSync(join(tmpdir(), "cg-bench-"));
const env = { CG_HOME: join(cwd, "home"), CLAUDE_CONFIG_DIR: cwd, CCUSAGE_BUN_AUTO_RUN: "0" };
const measureCommand = (...args: string[]) => measureNodeProcess([executable, ...args], { cwd, env });
const countMegabytes = (files: string[]) => files.reduce((sum, file) => sum + statSync(file).size, 0) / 1e6;
const formatSize = (files: string[]) =>
  `${formatCount(files.length, "session")}, ${countMegabytes(files).toFixed(0)} MB`;
const formatSeconds = (milliseconds: number) => `${(milliseconds / 1000).toFixed(2)} s`;
const printRow = (...cells: string[]) => console.log(`| ${cells.join(" | ")} |`);

function printHeader(...titles: string[]): void {
  printRow(...titles);
  printRow(...titles.map(() => "---"));
}

/** Writes the sessions to `projects`, where ccusage looks for them, and returns their paths, smallest first. */
function writeSessions(): string[] {
  let files: string[];
  if (process.env.CG_BENCH_REPOSITORIES_DIRECTORY) files = writeTranscripts(join(cwd, "projects"));
  else {
    const source = sharedDataDirectory ? "the public sessions in ../shared" : "one generated session";
    console.log(`CG_BENCH_REPOSITORIES_DIRECTORY is not set, so this uses ${source}, where start-up dominates.\n`);
    mkdirSync(join(cwd, "projects/public"), { recursive: true });
    files = loadSessions("claude-code").map((text, index) => {
      const file = join(cwd, `projects/public/${index}.jsonl`);
      writeFileSync(file, text);
      return file;
    });
  }
  return files.sort((a, b) => statSync(a).size - statSync(b).size);
}

/** Returns the medians of each variant. Variants alternate, and the first round, which fills the caches, is dropped. */
function measureInterleaved(variants: Map<string, () => Measurement>): Map<string, Measurement> {
  const rounds = Array.from({ length: ROUND_COUNT + 1 }, () => [...variants.values()].map((measure) => measure()));
  return new Map(
    variants.keys().map((name, index) => {
      const getMedian = (key: keyof Measurement) => computeMedian(rounds.slice(1).map((round) => round[index][key]));
      return [name, { wall: getMedian("wall"), cpu: getMedian("cpu"), memory: getMedian("memory") }];
    }),
  );
}

function compareWithCcusage(files: string[]): void {
  const ccusageDirectory = join(installPeers({ ccusage: CCUSAGE_VERSION }), "node_modules/ccusage/dist");
  const measureCcusage = (script: string) =>
    measureNodeProcess([join(ccusageDirectory, script), "claude", "session", "--offline", "--json"], { cwd, env });
  const changedFiles = [...new Set([0.25, 0.5, 0.75].map((quantile) => files[Math.floor(quantile * files.length)]))];
  const baselineName = `ccusage ${CCUSAGE_VERSION}`;
  // The executable of ccusage starts a second process, which does the work and whose CPU time and memory are shown.
  const variants = new Map<string, () => Measurement>([
    [baselineName, () => ({ ...measureCcusage("main.node.js"), wall: measureCcusage("cli.js").wall })],
  ]);
  for (const [name, args] of Object.entries(OUTPUTS))
    variants.set(`${name}, \`--no-cache\``, () => measureCommand("audit", "projects", "--no-cache", ...args));
  variants.set("`--json`, `--no-cache --jobs 1`", () =>
    measureCommand("audit", "projects", "--json", "--no-cache", "--jobs", "1"),
  );
  variants.set("`--json`, filling the cache", () => {
    rmSync(join(env.CG_HOME, "state/audits"), { recursive: true, force: true });
    return measureCommand("audit", "projects", "--json");
  });
  for (const [name, args] of Object.entries(OUTPUTS)) {
    variants.set(`${name}, ${changedFiles.length} files changed`, () => {
      for (const file of changedFiles) appendFileSync(file, "\n");
      return measureCommand("audit", "projects", ...args);
    });
  }
  variants.set("`--json`, no file changed", () => measureCommand("audit", "projects", "--json"));

  const medians = measureInterleaved(variants);
  const [cached, uncached] = [[], ["--no-cache"]].map((args) => measureCommand("audit", "projects", "--json", ...args));
  if (cached.stdout !== uncached.stdout) throw new Error("the cached output differs from that of --no-cache");
  const changedSize = `${countMegabytes(changedFiles).toFixed(1)} MB`;
  console.log(`${formatSize(files)}. The changed files are those at the quartiles of size, ${changedSize} in all.\n`);
  printHeader("`cg audit`", "Time", "Against ccusage", "CPU time", "Peak memory");
  for (const [name, { wall, cpu, memory }] of medians) {
    const ratio = wall / (medians.get(baselineName) as Measurement).wall;
    printRow(name, formatSeconds(wall), ratio.toFixed(2), formatSeconds(cpu), `${memory.toFixed(0)} MB`);
  }
}

function measureScaling(files: string[]): void {
  const sampledFiles = files.filter((_, index) => index % 10 === Math.min(4, files.length - 1));
  mkdirSync(join(cwd, "sample"));
  for (const file of sampledFiles) linkSync(file, join(cwd, "sample", basename(file)));
  console.log();
  printHeader("Command", "Input", "Time", "CPU time", "Peak memory");
  for (const command of ["audit --no-cache --html report.html", "otel trace --out spans.json"]) {
    const medians = measureInterleaved(
      new Map([
        [formatSize(sampledFiles), () => measureCommand(...command.split(" "), "sample")],
        [formatSize(files), () => measureCommand(...command.split(" "), "projects")],
      ]),
    );
    for (const [size, { wall, cpu, memory }] of medians)
      printRow(`\`cg ${command}\``, size, formatSeconds(wall), formatSeconds(cpu), `${memory.toFixed(0)} MB`);
  }
}

try {
  const files = writeSessions();
  compareWithCcusage(files);
  measureScaling(files);
} finally {
  rmSync(cwd, { recursive: true });
}
