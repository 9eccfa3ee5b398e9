import type { FileSystemView } from "../file-system-view.ts";
import { type LazyOutput, readOutputLines } from "../lazy-output.ts";
import { parseOptions } from "../programs/options.ts";
import { decodeSentinels, UNKNOWN } from "../sentinels.ts";
import type { ShellRunner } from "../shell-runner.ts";

/** The shell state that a builtin can modify. */
export interface ShellState extends ShellRunner {
  files: FileSystemView;
  previousView?: FileSystemView;
  directoryStack: FileSystemView[];
  args: string[];
  variables: Map<string, string[]>;
}

type BuiltinAnalyzer = (shell: ShellState, args: string[], stdin: LazyOutput) => LazyOutput;

const getEmptyOutput: LazyOutput = () => "";

function changeDirectory(shell: ShellState, args: string[]): LazyOutput {
  const [directory = shell.files.log.workspace.home ?? UNKNOWN] = parseOptions(args).operands;
  const nextView =
    directory === "-"
      ? (shell.previousView ?? shell.files.withWorkingDirectory(UNKNOWN))
      : shell.files.withWorkingDirectory(directory);
  shell.previousView = shell.files;
  shell.files = nextView;
  return getEmptyOutput;
}

const analyzeMapfile: BuiltinAnalyzer = (shell, args, stdin) => {
  shell.variables.set(parseOptions(args, "-d -n -O -s -u").operands[0] ?? "MAPFILE", readOutputLines(stdin));
  return getEmptyOutput;
};

const analyzePushd: BuiltinAnalyzer = (shell, args) => {
  shell.directoryStack.push(shell.files);
  return changeDirectory(shell, args);
};

const analyzePopd: BuiltinAnalyzer = (shell) => {
  shell.files = shell.directoryStack.pop() ?? shell.files;
  return getEmptyOutput;
};

const analyzeEval: BuiltinAnalyzer = (shell, args, stdin) =>
  shell.analyzeScript(args.map((arg) => decodeSentinels(arg, UNKNOWN)).join(" "), stdin);

const analyzeTrap: BuiltinAnalyzer = (shell, [action = ""]) =>
  action.startsWith("-") ? getEmptyOutput : shell.createSubshell().analyzeScript(action);

const analyzeRead: BuiltinAnalyzer = (shell, args, stdin) => {
  const { operands } = parseOptions(args, "-a -d -n -N -p -t -u");
  const [line = UNKNOWN] = readOutputLines(stdin);
  const fields = line.trim().split(/\s+/);
  for (const [index, name] of (operands.length > 0 ? operands : ["REPLY"]).entries()) {
    const value = index < operands.length - 1 ? fields[index] : index > 0 ? fields.slice(index).join(" ") : line;
    shell.variables.set(name, [value || UNKNOWN]);
  }
  return getEmptyOutput;
};

const analyzeSet: BuiltinAnalyzer = (shell, args) => {
  if (args[0] === "--") shell.args = args.slice(1).flatMap((arg) => shell.files.expandGlob(arg));
  return getEmptyOutput;
};

const analyzeShift: BuiltinAnalyzer = (shell, [count = "1"]) => {
  if (shell.args[0] !== UNKNOWN) shell.args = shell.args.slice(Number(count));
  return getEmptyOutput;
};

const analyzeUnset: BuiltinAnalyzer = (shell, names) => {
  for (const name of names) shell.variables.set(name, [""]);
  return getEmptyOutput;
};

/** Maps the name of each builtin that modifies the shell state to its analyzer. */
export const BUILTINS: ReadonlyMap<string, BuiltinAnalyzer> = new Map<string, BuiltinAnalyzer>([
  ["cd", changeDirectory],
  ["pushd", analyzePushd],
  ["popd", analyzePopd],
  ["eval", analyzeEval],
  ["trap", analyzeTrap],
  ["read", analyzeRead],
  ["mapfile", analyzeMapfile],
  ["readarray", analyzeMapfile],
  ["set", analyzeSet],
  ["shift", analyzeShift],
  ["unset", analyzeUnset],
]);
