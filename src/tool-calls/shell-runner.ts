import type { FileSystemView } from "./file-system-view.ts";
import type { LazyOutput } from "./lazy-output.ts";

/**
 * The shell interface that program and script analyzers use to analyze nested commands. `ShellInterpreter` implements
 * it and passes itself to them, which avoids an import cycle.
 */
export interface ShellRunner {
  readonly files: FileSystemView;
  analyzeCommand(words: string[], stdin?: LazyOutput): LazyOutput;
  analyzeScript(text: string, stdin?: LazyOutput, args?: string[]): LazyOutput;
  getVariable(name: string): string[] | undefined;
  setVariable(name: string, value: string): void;
  createSubshell(files?: FileSystemView): ShellRunner;
}
