import { getBaseName } from "../workspace.ts";
import { ARCHIVERS } from "./archives.ts";
import { EDITORS } from "./editors.ts";
import { FILE_FINDERS } from "./find.ts";
import { FORMATTERS } from "./formatters.ts";
import { analyzeGit } from "./git.ts";
import { analyzeUnknownProgram, INTERPRETERS } from "./interpreters.ts";
import { LISTERS } from "./listers.ts";
import { getNameSet } from "./options.ts";
import { PRINTERS } from "./printers.ts";
import { ignoreInvocation, type ProgramAnalyzer } from "./program.ts";
import { TRANSFERS } from "./transfers.ts";
import { READ_ONLY_PROGRAMS, UTILITIES } from "./utilities.ts";
import { WINDOWS_COMMANDS } from "./windows.ts";
import { WRAPPERS } from "./wrappers.ts";

let analyzerByProgramName: Map<string, ProgramAnalyzer> | undefined;

function getAnalyzerMap(): Map<string, ProgramAnalyzer> {
  if (analyzerByProgramName) return analyzerByProgramName;
  analyzerByProgramName = new Map();
  const groups = [ARCHIVERS, EDITORS, FILE_FINDERS, FORMATTERS, INTERPRETERS, LISTERS, PRINTERS, TRANSFERS, UTILITIES];
  for (const group of [
    ...groups,
    WINDOWS_COMMANDS,
    WRAPPERS,
    { git: analyzeGit, [READ_ONLY_PROGRAMS]: ignoreInvocation },
  ]) {
    for (const [names, analyzer] of Object.entries(group)) {
      for (const name of names.split(/\s+/)) analyzerByProgramName.set(name, analyzer);
    }
  }
  return analyzerByProgramName;
}

/**
 * Returns the base name of the program `word`. For example, `./node_modules/.bin/prettier`, `prettier@3` and
 * `prettier.cmd` all yield `prettier`.
 */
export function getProgramName(word: string): string {
  return /[/\\@.]/.test(word)
    ? getBaseName(word.replaceAll("\\", "/")).replace(/(?<=.)(?:@.*|\.exe|\.cmd)$/i, "")
    : word;
}

export function findProgramAnalyzer(name: string, path: string): ProgramAnalyzer {
  // A relative `path` such as `./scripts/install` is a project script, even if `name` matches a recognized program.
  if (/^[^/@].*\//.test(path) && !/(?:bin|Scripts)\/[^/]+$|^[A-Za-z]:/.test(path)) return analyzeOtherProgram;
  const analyzers = getAnalyzerMap();
  return (
    analyzers.get(name) ??
    analyzers.get(name.toLowerCase().replace(/^(python|pypy|perl|ruby|php)[\d.]+$/, "$1")) ??
    analyzeOtherProgram
  );
}

const analyzeOtherProgram: ProgramAnalyzer = (call) => analyzeUnknownProgram(call, isAnalyzedProgram);

function isAnalyzedProgram(word: string): boolean {
  // Any other path is an operand, such as the directory `packages/git`.
  if (word.includes("/") && !/bin\/[^/]+$/.test(word)) return false;
  const analyzer = findProgramAnalyzer(getProgramName(word), word);
  return analyzer !== analyzeOtherProgram && analyzer !== ignoreInvocation;
}

/** Returns true if the program `word` writes no files and has no modeled output, regardless of its arguments. */
export function isReadOnlyProgram(word: string): boolean {
  return getNameSet(READ_ONLY_PROGRAMS).has(word);
}
