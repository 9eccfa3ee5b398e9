import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { createTranscript, type Harness, type Step } from "../support/transcripts.ts";

interface ReportOptions {
  flags?: string[];
  policy?: object;
  harness?: Harness;
  extraFiles?: Record<string, string>;
  editTranscript?: (text: string) => string;
}

export const DAY_MS = 86_400_000;
export const FIRST_START_TIME = Date.UTC(2026, 0, 1, 15);
export const PRICES = { "claude-test": { input: 5, output: 25, cache_read: 0.5, cache_write: 6.25 } };

/** Writes one transcript for each of `scenarios`, one day apart, and runs `cg audit --html` on their directory. */
export async function generateReport(scenarios: Step[][], options: ReportOptions = {}) {
  const { flags = [], policy = { scope: { protectedPaths: ["keys/**", ".env"] } }, harness = "claude-code" } = options;
  const cwd = createTemporaryDirectory({ "constraintguard.json": policy, ...options.extraFiles });
  for (const [index, steps] of scenarios.entries()) {
    const text = createTranscript(harness, steps, { cwd, id: `id-${index}`, start: FIRST_START_TIME + index * DAY_MS });
    writeFileSync(join(cwd, `${String(index).padStart(3, "0")}.jsonl`), options.editTranscript?.(text) ?? text);
  }
  const result = await runCli(["audit", ".", "--html", "report.html", ...flags], { cwd });
  return { ...result, cwd, file: join(cwd, "report.html") };
}

export const createRepeatedRead = (path: string, tokenCount: number): Step[] =>
  Array(2).fill({ read: path, result: "abc ".repeat(tokenCount) });

/** Replaces each Codex summary by an encrypted one. */
export const hideCodexSummaries = (text: string) =>
  text.replace(
    /"message":"[^"]*","replacement_history":\[\]/g,
    '"message":"","replacement_history":[{"type":"compaction","encrypted_content":"AAAA"}]',
  );
