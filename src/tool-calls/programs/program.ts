import type { FileSystemView } from "../file-system-view.ts";
import type { LazyOutput } from "../lazy-output.ts";
import type { ShellRunner } from "../shell-runner.ts";

export interface Invocation {
  program: string;
  /** The program path as written in the command, before `getProgramName` is applied. */
  path: string;
  args: string[];
  stdin: LazyOutput;
  files: FileSystemView;
  shell: ShellRunner;
}

/** Records the reads and writes of `call` in `call.files`, and returns its standard output if that is modeled. */
// biome-ignore lint/suspicious/noConfusingVoidType: analyzers that do not model standard output return void
export type ProgramAnalyzer = (call: Invocation) => LazyOutput | void;

/** Maps a whitespace-separated list of program names to their analyzer. */
export type ProgramTable = Record<string, ProgramAnalyzer>;

/** The analyzer for a command that writes no files and has no modeled output. */
export const ignoreInvocation: ProgramAnalyzer = () => undefined;
