// Times `cg extract` and `cg audit` as separate processes, against a script that reads the whole file and parses each
// line. CG_BENCH_MB sets the file sizes. The baseline cannot read a file over 512 MB.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { harnesses } from "../test/support/transcripts.ts";
import { computeMedian, executable, measureNodeProcess, sharedDataDirectory } from "./measure.ts";
import { RULE, writeTranscript } from "./sessions.ts";

const sizes = (process.env.CG_BENCH_MB ?? "1,10,100,1000").split(",").map(Number);
const MAX_BASELINE_MB = 500;

const directory = mkdtempSync(join(tmpdir(), "cg-bench-"));
const baseline = join(directory, "baseline.cjs");
const transcript = join(directory, "session.jsonl");
writeFileSync(
  baseline,
  'for (const line of require("fs").readFileSync(process.argv[2], "utf8").split("\\n")) if (line) try { JSON.parse(line); } catch {}',
);

function runVariant(args: string[]) {
  const result = measureNodeProcess(args, { cwd: directory, env: { CG_HOME: directory } });
  if (args[0] === executable && !result.stdout.includes(RULE)) throw new Error(`${args[1]} did not find the rule`);
  return result;
}

console.log(
  `Input: distinct real sessions from CG_BENCH_REPOSITORIES_DIRECTORY, then ${sharedDataDirectory ? "public sessions" : "a generated session"} repeated with fresh ids.\nRepeated prompts and commands are analyzed once, so distinct input takes longer.\n`,
);
console.log(
  "| Format | Size | Distinct | Command | Time | CPU | Peak memory | Time against the baseline | CPU against it |",
);
console.log("| --- | --- | --- | --- | --- | --- | --- | --- | --- |");
try {
  for (const harness of harnesses) {
    for (const megabytes of sizes) {
      const distinctShare = `${(100 * writeTranscript(transcript, harness, megabytes)).toFixed(0)}%`;
      const large = megabytes > MAX_BASELINE_MB;
      const variants = Object.entries({
        ...(!large && { baseline: [baseline, transcript] }),
        "cg extract": [executable, "extract", transcript],
        "cg audit": [executable, "audit", transcript, "--json", "--no-cache"],
      });
      const rounds = Array.from({ length: large ? 1 : 3 }, () => variants.map(([, args]) => runVariant(args)));
      const getMedian = (index: number, key: "wall" | "cpu" | "memory") =>
        computeMedian(rounds.map((row) => row[index][key]));
      for (const [index, [name]] of variants.entries()) {
        const times = (["wall", "cpu"] as const).map((key) => `${getMedian(index, key).toFixed(0)} ms`);
        const ratios = (["wall", "cpu"] as const).map((key) =>
          large ? "" : (getMedian(index, key) / getMedian(0, key)).toFixed(2),
        );
        const memory = `${getMedian(index, "memory").toFixed(0)} MB`;
        console.log(
          `| ${[harness, `${megabytes} MB`, distinctShare, name, ...times, memory, ...ratios].join(" | ")} |`,
        );
      }
    }
  }
} finally {
  rmSync(directory, { recursive: true });
}
