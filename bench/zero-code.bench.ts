// Measures what `--import constraintguard/register` adds to the start of a process.
import { resolve } from "node:path";
import { computeMedian, measureNodeProcess } from "./measure.ts";

const ROUND_COUNT = 9;
const options = { cwd: resolve(import.meta.dirname, "..") };
const programs = {
  Nothing: "",
  '`import "openai"`': 'import("openai")',
  '`require("openai")`': 'require("openai")',
  '`import "@google/genai"`': 'import("@google/genai")',
};

console.log("| The program loads | CPU time, ms | With `register` |\n| --- | --- | --- |");
for (const [name, program] of Object.entries(programs)) {
  const rounds = Array.from({ length: ROUND_COUNT }, () =>
    [[], ["--import", "constraintguard/register"]].map(
      (flags) => measureNodeProcess([...flags, "-e", program], options).cpu,
    ),
  );
  const medians = [0, 1].map((index) => computeMedian(rounds.map((round) => round[index])).toFixed(0));
  console.log(`| ${name} | ${medians.join(" | ")} |`);
}
