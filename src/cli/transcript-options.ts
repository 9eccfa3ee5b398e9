import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import { ConstraintGuardError, getErrorMessage } from "../errors.ts";
import { TRANSCRIPT_HARNESSES, type TranscriptHarness } from "../harnesses/registry.ts";
import { findProjectRoot } from "../project/project-root.ts";
import { expandTranscriptPaths, findProjectTranscripts } from "../transcripts/discover.ts";
import { formatAlternatives, printError } from "./output.ts";

export interface TranscriptFlags {
  harness?: TranscriptHarness;
  project?: string;
}

/** Returns the transcript files at `paths`, or those of `project` if `paths` is empty. Throws if there is none. */
export function findTranscriptFiles(paths: string[], { project = "." }: TranscriptFlags): string[] {
  const root = findProjectRoot(project);
  const files = paths.length > 0 ? expandTranscriptPaths(paths) : findProjectTranscripts(root);
  if (files.length > 0) return files;
  const harnessTitles = formatAlternatives(TRANSCRIPT_HARNESSES.map(({ title }) => title));
  const message = `no ${harnessTitles} session was found for ${root}; specify a transcript file or a directory`;
  throw new ConstraintGuardError("invalid_input", message);
}

/** Adds `--harness` and `--project` to a `command` that replays transcripts. */
export function addTranscriptOptions(command: Command): Command {
  return command
    .addOption(
      new Option("--harness <name>", "the harness that wrote the transcripts; detected by default").choices(
        TRANSCRIPT_HARNESSES.map(({ name }) => name),
      ),
    )
    .option(
      "--project <directory>",
      "apply this project's policy and contract (default: the project each session ran in)",
    );
}

export function assertProjectExists({ project }: TranscriptFlags): void {
  if (project === undefined || existsSync(project)) return;
  throw new ConstraintGuardError("invalid_input", `--project: ${project} does not exist`);
}

export function printSkippedFile(file: string, error: unknown): void {
  const message = getErrorMessage(error);
  printError(`skipped ${message.includes(file) ? message : `${file}: ${message}`}`);
}
