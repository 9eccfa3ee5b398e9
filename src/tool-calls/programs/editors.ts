import type { FileSystemView } from "../file-system-view.ts";
import type { LazyOutput } from "../lazy-output.ts";
import { analyzePatch, analyzeUnifiedDiff } from "../patches.ts";
import { isLiteral, UNKNOWN } from "../sentinels.ts";
import { createTextMatcher } from "./listers.ts";
import { parseOptions } from "./options.ts";
import type { Invocation, ProgramAnalyzer, ProgramTable } from "./program.ts";
import { createSpecAnalyzer } from "./program-spec.ts";

const FILE_LISTER_PATTERN = /^(?:find|fd|xargs)$/;
/** Matches a script of one substitution, and captures its regular expression in group 2. */
const SUBSTITUTION_PATTERN = /^s([/|#,@])((?:(?!\1)[^\\\n]|\\.){1,200})\1(?:(?!\1)[^\\\n]|\\.){0,200}\1g?$/;

/**
 * Records a write to each file that `words` expand to, and to its backup file if `backupSuffix` is set. If the call
 * edits a generated list of files, a file in which the substitutions in `scripts` match nothing keeps its meaning.
 */
export function recordInPlaceEdits(
  files: FileSystemView,
  words: string[],
  backupSuffix = "",
  scripts: string[] = [],
): void {
  const patterns = scripts.map((script) => SUBSTITUTION_PATTERN.exec(script)?.[2] ?? "");
  const isSelective =
    patterns.length > 0 &&
    !patterns.includes("") &&
    files.log.effects.commands.some(({ program }) => FILE_LISTER_PATTERN.test(program));
  const matcher = isSelective ? createTextMatcher(patterns, parseOptions([])) : undefined;
  for (const name of words.flatMap((word) => files.expandGlob(word))) {
    if (files.getEntryKind(name) === "directory") continue;
    // The guard files, for which this matters, are JSON.
    const text = matcher && name.endsWith(".json") ? files.readText(name) : undefined;
    const preservesMeaning = text !== undefined && !matcher?.matchesText(text);
    if (preservesMeaning) files.markOpaque();
    files.recordWrite(name, { preservesMeaning });
    if (backupSuffix && !backupSuffix.includes("*")) files.recordWrite(name + backupSuffix);
  }
}

function analyzeSed({ args, files }: Invocation): void {
  // BSD sed takes the backup suffix of `-i` as a separate argument.
  const flagIndex = args.findIndex((arg) => /^-[Ernsz]*[iI]$/.test(arg));
  const hasSeparateSuffix =
    flagIndex >= 0 && /^(?:[.~_][\w~-]*)?$/.test(args[flagIndex + 1] ?? "-") && args.length > flagIndex + 3;
  const normalizedArgs = hasSeparateSuffix
    ? args.toSpliced(flagIndex, 2, `${args[flagIndex]}${args[flagIndex + 1]}`)
    : args;
  const options = parseOptions(normalizedArgs, "-e -f -l -i? -I? --expression --file");
  const scripts = options.hasOption("-e -f --expression --file")
    ? options.getValues("-e --expression")
    : options.operands.splice(0, 1);
  if (options.hasOption("-i -I --in-place"))
    recordInPlaceEdits(files, options.operands, options.getValue("-i -I --in-place"), scripts);
  else for (const name of options.operands) files.recordRead(name);
  for (const script of scripts)
    if (script.includes("w ")) for (const name of findSedOutputFiles(script)) files.recordWrite(name);
}

const SED_ADDRESS_PATTERN = String.raw`(?:[\d$,~+!\s{};]|/(?:\\.|[^\\/\n])*/I?)*`;
const SED_TEXT_PATTERN = String.raw`(?:\\[\s\S]|(?!\1)[^\\])*\1`;
const SED_COMMAND_PATTERN = new RegExp(
  String.raw`${SED_ADDRESS_PATTERN}(?:[sy]([^\\\n])${SED_TEXT_PATTERN}${SED_TEXT_PATTERN}[gpiIme\d]*|[wW] +(.+)|[aicrR#:bt](?:\\\n|.)*|[a-zA-Z=])`,
  "gy",
);
const MAX_SED_SCRIPT_LENGTH = 10_000;

/** Returns the file arguments of the `w` commands in `script`, skipping regular expressions and inserted text. */
function findSedOutputFiles(script: string): string[] {
  return [...script.slice(0, MAX_SED_SCRIPT_LENGTH).matchAll(SED_COMMAND_PATTERN)].flatMap(
    (command) => command[2] ?? [],
  );
}

const AWK_TOKEN_PATTERN = /"(?:\\.|[^"\\\n])*"?|\bprintf?\b|\bsystem\b|>>?|[^\s\w]|\w+|\n/g;

function analyzeAwk({ args, files, shell }: Invocation): void {
  const options = parseOptions(args, "-F -v -f -i -e --include --assign --file");
  const [script = ""] = options.hasOption("-f --file -e") ? options.getValues("-e") : options.operands.splice(0, 1);
  if (options.getValues("-i --include").includes("inplace")) {
    recordInPlaceEdits(
      files,
      options.operands.filter((operand) => !/^\w+=/.test(operand)),
    );
  }
  if (options.hasOption("-f --file")) files.markOpaque();
  if (!/[>|]|system/.test(script)) return;
  const tokens = script.match(AWK_TOKEN_PATTERN) ?? [];
  // In a print statement, `>` outside parentheses is a redirection. In any other position it is a comparison.
  let depth: number | undefined;
  for (const [index, token] of tokens.entries()) {
    const readStringArgument = (tokenIndex: number): string => {
      const [first = "", next = ";"] = tokens.slice(tokenIndex, tokenIndex + 2);
      return first[0] === '"' ? first.slice(1, -1) + (/^[;})\n]/.test(next) ? "" : UNKNOWN) : UNKNOWN;
    };
    if (token === "print" || token === "printf") depth = 0;
    else if (token === "system") shell.createSubshell().analyzeScript(readStringArgument(index + 2));
    else if (depth === undefined) continue;
    else if (/^[;}\n]/.test(token)) depth = undefined;
    else if (token === "(" || token === ")") depth += token === "(" ? 1 : -1;
    else if (depth === 0 && token[0] === ">")
      files.recordWrite(readStringArgument(index + (tokens[index + 1] === "(" ? 2 : 1)));
    else if (depth === 0 && token === "|") files.markOpaque();
  }
}

function analyzePatchCommand({ args, files, stdin }: Invocation): void {
  const options = parseOptions(args, "-p -i -d -o -r -B -F -z --strip --input --directory --output");
  if (options.hasOption("--dry-run --check -C")) return;
  const workingView = files.withWorkingDirectory(options.getValue("-d --directory"));
  const [original, diff = options.getValue("-i --input")] = options.operands;
  const target = options.getValue("-o --output") ?? original;
  const strip = options.getValue("-p --strip");
  if (target === undefined)
    analyzeUnifiedDiff(
      readOperandText(diff, workingView, stdin),
      workingView,
      strip === undefined ? undefined : Number(strip),
    );
  else if (target !== "-") workingView.recordWrite(target);
}

/** Returns the content of the file operand `name`, or of `stdin` if `name` is undefined, `-` or `/dev/stdin`. */
export function readOperandText(
  name: string | undefined,
  files: FileSystemView,
  stdin: LazyOutput,
): string | undefined {
  return name === undefined || name === "-" || name === "/dev/stdin" ? stdin?.() : files.readText(name);
}

/**
 * Analyzes an editor such as `ed` or `vim`. Its operands are recorded as writes if its commands include a save command,
 * are dynamic or are empty.
 */
function analyzeTextEditor({ args, files, stdin }: Invocation): void {
  const options = parseOptions(args, "-c --cmd -u -S -i -p");
  const commands = [
    ...options.getValues("-c --cmd"),
    ...options.operands.filter((arg) => arg[0] === "+"),
    stdin?.() ?? "",
  ];
  const text = commands.join("\n");
  const hasSaveCommand =
    !isLiteral(text) ||
    text.trim() === "" ||
    /(?:^|[|+:])[ \t]?(?:w|wq|wqa|wa|x|xa|write|update)!?(?=\s|\||$)/m.test(text);
  if (hasSaveCommand && !options.hasOption("-R"))
    recordInPlaceEdits(
      files,
      options.operands.filter((arg) => arg[0] !== "+"),
    );
}

const analyzeYqOperands = createSpecAnalyzer({
  writtenOperands: "after-first",
  writeFlags: "-i --inplace --in-place",
  valueOptions: "-o -p -I --arg",
});

const analyzeApplyPatch: ProgramAnalyzer = ({ args, files, stdin }) =>
  analyzePatch(args[0] ?? stdin?.() ?? UNKNOWN, files);

const analyzeYq: ProgramAnalyzer = (call) =>
  analyzeYqOperands({ ...call, args: call.args.filter((arg) => !/^(?:e|eval|ea|eval-all)$/.test(arg)) });

const analyzeSd: ProgramAnalyzer = ({ args, files }) => {
  const options = parseOptions(args, "-f -n --flags");
  if (!options.hasOption("-p --preview")) recordInPlaceEdits(files, options.operands.slice(2));
};

export const EDITORS: ProgramTable = {
  "sed gsed": analyzeSed,
  "awk gawk mawk nawk": analyzeAwk,
  "ed ex vi vim nvim nano": analyzeTextEditor,
  patch: analyzePatchCommand,
  "apply_patch applypatch": analyzeApplyPatch,
  "yq tomlq": analyzeYq,
  sd: analyzeSd,
};
