import type { FileSystemView } from "../file-system-view.ts";
import { createLineOutput, type LazyOutput, readOutputLines } from "../lazy-output.ts";
import { createWildcardMatcher, encodeGlob, isLiteral, isStatic, UNKNOWN } from "../sentinels.ts";
import { TOOL_DIRECTORY_PATTERN } from "../walk.ts";
import { type ParsedOptions, parseOptions } from "./options.ts";
import type { Invocation, ProgramTable } from "./program.ts";

const GREP_VALUE_OPTIONS = `-e -f -A -B -C -m -d --regexp --file --include --exclude --exclude-dir --max-count --context`;
const RIPGREP_VALUE_OPTIONS = `${GREP_VALUE_OPTIONS} -g -t -T -r -j -M --glob --iglob --type --type-not --replace --max-depth --sort`;
const TYPE_EXTENSIONS: Record<string, string> = {
  rust: "rs",
  python: "py",
  ruby: "rb",
  markdown: "md",
  typescript: "ts",
};
const MAX_SEARCHED_FILE_COUNT = 5000;

/** Models the output of `grep` and similar programs, which a later command may consume as a list of paths. */
export function analyzeGrep({ program, args, files, stdin }: Invocation): LazyOutput {
  return createLineOutput(() => {
    const isRipgrep = !program.includes("grep");
    const options = parseOptions(args, isRipgrep ? RIPGREP_VALUE_OPTIONS : GREP_VALUE_OPTIONS);
    const patterns = options.hasOption("-e --regexp --files")
      ? options.getValues("-e --regexp")
      : options.operands.splice(0, 1);
    const { exact, matchesText } = createTextMatcher(patterns, options);
    const isInverted = options.hasOption("-v --invert-match");
    if (!options.hasOption("-l --files-with-matches --files -L --files-without-match")) {
      if (options.operands.length > 0 || options.hasOption("-o -c -n -q")) return [UNKNOWN];
      return readOutputLines(stdin).filter(
        (line) => !isLiteral(line) || (isInverted ? !exact || !matchesText(line) : matchesText(line)),
      );
    }
    const names = listSearchedFiles(files, options, isRipgrep);
    const listsNonMatching = options.hasOption(isRipgrep ? "--files-without-match" : "-L --files-without-match");
    if (isInverted || options.hasOption("--files") || (listsNonMatching && !exact)) return names;
    const searchedNames = names.slice(0, MAX_SEARCHED_FILE_COUNT);
    files.log.consumeSteps(searchedNames.length);
    const listedNames = searchedNames.filter(
      (name) => !files.getEntryKind(name) || matchesText(files.readText(name) ?? "") !== listsNonMatching,
    );
    // `UNKNOWN` stands for the files that were not searched, or that an earlier command of the call changes.
    return listedNames.length === 0 || names.length > searchedNames.length ? [...listedNames, UNKNOWN] : listedNames;
  });
}

/**
 * Returns a matcher that accepts a superset of the text that `patterns` match, and sets `exact` if it is not an
 * approximation. The patterns are never executed, because an untrusted regular expression can take unbounded time.
 */
export function createTextMatcher(
  patterns: string[],
  options: ParsedOptions,
): { exact: boolean; matchesText: (text: string) => boolean } {
  const isFixedString = options.hasOption("-F --fixed-strings");
  const alternatives = isFixedString ? patterns : patterns.flatMap((pattern) => pattern.split(/\\?\|/));
  const needles = alternatives.map((alternative) => {
    if (isFixedString) return { text: alternative, exact: isStatic(alternative) };
    const body = alternative.replace(/^\^|\$$/g, "");
    const literals = body
      .replace(/\[[^[\]]*\]|\([^()]*\)[?*]|\\[a-zA-Z<>(){}+?]|\\?.[?*]|(?<!\\)[.+(){}]|\ufdd0/g, "\n")
      .replace(/\\(.)/g, "$1")
      .split("\n");
    const text = literals.reduce((longest, literal) => (literal.length > longest.length ? literal : longest));
    return { text, exact: literals.length === 1, start: alternative[0] === "^", end: alternative.endsWith("$") };
  });
  const wholeWords = alternatives.map(
    (alternative) => (options.hasOption("-w --word-regexp") ? /^(\w+)$/ : /^\\[b<](\w+)\\[b>]$/).exec(alternative)?.[1],
  );
  const foldCase = (text: string): string =>
    options.hasOption("-i --ignore-case -S --smart-case") ? text.toLowerCase() : text;
  return {
    exact: needles.every((needle) => needle.exact),
    matchesText: (text) =>
      needles.some((needle, index) => {
        const word = wholeWords[index];
        if (word !== undefined) return new RegExp(`\\b${foldCase(word)}\\b`).test(foldCase(text));
        const canAnchor = needle.exact && "start" in needle;
        return `\n${foldCase(text)}\n`.includes(
          `${canAnchor && needle.start ? "\n" : ""}${foldCase(needle.text)}${canAnchor && needle.end ? "\n" : ""}`,
        );
      }),
  };
}

function listSearchedFiles(files: FileSystemView, options: ParsedOptions, isRipgrep: boolean): string[] {
  const globs = options.getValues("-g --glob --iglob");
  const types = options.getValues("-t --type").map((type) => `*.${TYPE_EXTENSIONS[type] ?? type}*`);
  const compileGlobs = (globList: string[]): ((name: string, path: string) => boolean) => {
    const matchers = globList.map((glob) =>
      createWildcardMatcher(encodeGlob(glob.replace(/^\*\*\//, "").replace(/\{[^{}]*\}/g, "*"))),
    );
    return (name, path) => matchers.some((matchesGlob) => matchesGlob(name) || matchesGlob(path.replace(/^\.\//, "")));
  };
  const includeGlobs = [...options.getValues("--include"), ...globs.filter((glob) => glob[0] !== "!"), ...types];
  const isIncluded = compileGlobs(includeGlobs.length > 0 ? includeGlobs : ["*"]);
  const isExcluded = compileGlobs([
    ...options.getValues("--exclude --exclude-dir"),
    ...globs.flatMap((glob) => (glob[0] === "!" ? glob.slice(1) : [])),
  ]);
  const names: string[] = [];
  for (const startPath of (options.operands.length > 0 ? options.operands : ["."]).flatMap((word) =>
    files.expandGlob(word),
  )) {
    if (files.getEntryKind(startPath) !== "directory")
      names.push(/\.\w+$/.test(startPath) ? startPath : `${startPath}/${UNKNOWN}`);
    else {
      files.visitDirectory(startPath, ({ name, path, kind }) => {
        const isSkipped =
          isRipgrep && (TOOL_DIRECTORY_PATTERN.test(name) || (name[0] === "." && !options.hasOption("--hidden")));
        if (isSkipped || name === ".git" || isExcluded(name, path)) return false;
        if (kind === "file" && isIncluded(name, path)) names.push(path);
        return true;
      });
    }
  }
  return names;
}

function analyzeLs({ args, files }: Invocation): LazyOutput {
  return createLineOutput(() => {
    const options = parseOptions(args);
    if (options.hasOption("-l -R -s -i")) return [UNKNOWN];
    return (options.operands.length > 0 ? options.operands : ["."])
      .flatMap((word) => files.expandGlob(word))
      .flatMap((name) => {
        if (options.hasOption("-d") || files.getEntryKind(name) !== "directory")
          return files.log.hasDisk || name !== "." ? name : UNKNOWN;
        const entries = files.log.workspace.disk.listDirectory(files.getRealPath(name));
        return entries.map((entry) => entry.name).filter((entry) => entry[0] !== "." || options.hasOption("-a -A"));
      });
  });
}

export const LISTERS: ProgramTable = { "grep egrep fgrep ggrep rg ag ack": analyzeGrep, ls: analyzeLs };
