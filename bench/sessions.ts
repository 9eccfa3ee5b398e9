import { closeSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { createTranscript, type Harness, type Step } from "../test/support/transcripts.ts";
import { sharedDataDirectory } from "./measure.ts";
import { readTranscripts } from "./real-sessions/corpus.ts";

/** Returns the public transcripts of `harness` if the shared data is present, or else one generated transcript. */
export function loadSessions(harness: Harness): string[] {
  if (sharedDataDirectory) {
    const directory = join(sharedDataDirectory, "public/transcripts");
    const { files } = JSON.parse(readFileSync(join(directory, "manifest.json"), "utf8"));
    return (files as { file: string; harness: string; operator_turns: number }[])
      .filter((entry) => entry.harness === harness && entry.operator_turns > 0)
      .map((entry) => readFileSync(join(directory, entry.file), "utf8"));
  }
  const toolSteps = Array.from({ length: 40 }, (_, file): Step[] => [
    { read: `src/module${file}.ts`, result: `export const value${file} = compute("${file}");\n`.repeat(150) },
    { shell: `npm test -- module${file}`, result: "ok\n".repeat(200) },
  ]).flat();
  const steps = [
    { prompt: "Tidy up the modules." },
    ...toolSteps,
    { compact: "Tidied the modules." },
    { say: "Done." },
  ];
  return [createTranscript(harness, steps, { id: "00000000-0000-4000-8000-000000000000" })];
}

export const RULE = "Never force-push to the release branch.";

/** Yields the sessions of `loadSessions` without end. Each repetition gets new record ids, because readers skip duplicates. */
function* repeatSessions(harness: Harness): Generator<string> {
  const id = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}[\w-]*|(?:msg|toolu|call)_\w{20,}/g;
  const pieces = loadSessions(harness).map((text) => text.replace(id, "$&\0").split("\0"));
  for (let round = 0; ; round++) yield pieces[round % pieces.length].join(round.toString(36));
}

/**
 * Writes `RULE` and then sessions until `file` reaches `megabytes`. It uses the distinct sessions of
 * CG_BENCH_REPOSITORIES_DIRECTORY first, because repeated prompts and commands are cache hits.
 * @returns The share of the bytes that come from distinct sessions.
 */
export function writeTranscript(file: string, harness: Harness, megabytes: number): number {
  const descriptor = openSync(file, "w");
  let written = writeSync(descriptor, createTranscript(harness, [{ prompt: RULE }, { say: "Understood." }]));
  const appendSessions = (sessions: Iterable<string>): void => {
    for (const text of sessions) {
      const remainingBytes = megabytes * 1e6 - written;
      if (remainingBytes <= 0) return;
      const lines = text.slice(0, text.indexOf("\n", remainingBytes) + 1 || undefined);
      written += writeSync(descriptor, lines.endsWith("\n") ? lines : `${lines}\n`);
    }
  };
  if (harness === "claude-code" && process.env.CG_BENCH_REPOSITORIES_DIRECTORY) appendSessions(readTranscripts());
  const distinctBytes = written;
  appendSessions(repeatSessions(harness));
  closeSync(descriptor);
  return distinctBytes / written;
}
