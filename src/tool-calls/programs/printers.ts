import { createLineOutput, type LazyOutput, readOutputLines } from "../lazy-output.ts";
import { isStatic, UNKNOWN } from "../sentinels.ts";
import { getBaseName } from "../workspace.ts";
import { readOperandText } from "./editors.ts";
import { parseOptions } from "./options.ts";
import type { Invocation, ProgramAnalyzer, ProgramTable } from "./program.ts";

const ESCAPES: Record<string, string> = { n: "\n", t: "\t", "0": "\0", "\\": "\\" };
const MAX_SEQUENCE_LENGTH = 1000;

function decodeEscapes(text: string): string {
  return text.replace(/\\([nt0\\])/g, (_, letter: string) => ESCAPES[letter] ?? letter);
}

function analyzeEcho({ args, files }: Invocation): LazyOutput {
  const flags = /^-[neE]+$/.test(args[0] ?? "") ? (args[0] ?? "") : "";
  return createLineOutput(() => {
    const text = args
      .slice(flags ? 1 : 0)
      .flatMap((arg) => files.expandGlob(arg))
      .join(" ");
    return [flags.includes("e") ? decodeEscapes(text) : text];
  });
}

function analyzePrintf(call: Invocation): LazyOutput {
  const { args, files, shell } = call;
  if (args[0] === "-v" && args[1] !== undefined && args[2] !== "-v") {
    shell.setVariable(args[1], analyzePrintf({ ...call, args: args.slice(2) })?.() ?? UNKNOWN);
    return () => "";
  }
  return () => {
    const [format = "", ...words] = args[0] === "--" ? args.slice(1) : args;
    const values = words.flatMap((word) => files.expandGlob(word));
    let text = "";
    for (
      let consumedCount = 0, previousCount = -1;
      consumedCount > previousCount && (previousCount < 0 || consumedCount < values.length);
    ) {
      previousCount = consumedCount;
      files.log.consumeSteps(1 + (format.length >> 6));
      text += decodeEscapes(format).replace(/%[-\d.]{0,9}[a-z%]/g, (specifier) => {
        if (specifier === "%%") return "%";
        const value = values[consumedCount++] ?? "";
        return specifier.length === 2 ? value : UNKNOWN;
      });
    }
    return text;
  };
}

function analyzeCat({ args, files, stdin }: Invocation): LazyOutput {
  const { operands } = parseOptions(args);
  for (const name of operands) files.recordRead(name);
  if (operands.length === 0) return stdin;
  let text: string | undefined;
  return () => {
    if (text === undefined) {
      // Set `text` before reading the operands, so that recursion terminates if a file is redirected into itself.
      text = UNKNOWN;
      text = operands
        .flatMap((word) => files.expandGlob(word))
        .map((name) => readOperandText(name, files, stdin) ?? UNKNOWN)
        .join("");
      files.log.consumeSteps(text.length >> 10);
    }
    return text;
  };
}

/**
 * Analyzes a program such as `head` or `less` that outputs a subset of its input. Any line of `stdin` may be in the
 * output.
 */
function analyzePager({ args, files, stdin }: Invocation): LazyOutput {
  const { operands } = parseOptions(args, "-n -c -r -l -w -s --lines --bytes --line-range --language");
  for (const name of operands) if (name[0] !== "+") files.recordRead(name);
  return operands.length === 0 ? stdin : undefined;
}

function analyzeMktemp({ args, files }: Invocation): LazyOutput {
  const options = parseOptions(args, "-p --suffix");
  const [template] = options.operands;
  const usesTemporaryDirectory = template === undefined || options.hasOption("-t --tmpdir");
  const directory =
    options.getValue("-p --tmpdir") ??
    (usesTemporaryDirectory ? files.log.workspace.temporaryDirectories[0] : undefined);
  const name = `${directory === undefined ? "" : `${directory}/`}${template ?? "tmp.XXXXXXXXXX"}`;
  if (options.hasOption("-d --directory")) files.setPlannedEntry(name, { kind: "directory" });
  return () => name;
}

const analyzePwd: ProgramAnalyzer = ({ files }) => createLineOutput(() => [files.cwd]);

const analyzeDirname: ProgramAnalyzer = ({ args }) =>
  createLineOutput(() =>
    args.map((arg) => (isStatic(getBaseName(arg)) ? arg.slice(0, Math.max(arg.lastIndexOf("/"), 0)) || "." : UNKNOWN)),
  );

const analyzeBasename: ProgramAnalyzer = ({ args: [path = "", suffix = ""] }) =>
  createLineOutput(() => [
    suffix && path.endsWith(suffix) ? getBaseName(path.slice(0, -suffix.length)) : getBaseName(path),
  ]);

const analyzeRealpath: ProgramAnalyzer = ({ args, files }) =>
  createLineOutput(() =>
    parseOptions(args).operands.map((name) => (isStatic(name + files.cwd) ? files.getRealPath(name) : UNKNOWN)),
  );

const analyzeSeq: ProgramAnalyzer = ({ args }) =>
  createLineOutput(() => {
    const [first = 0, last = 0] = (args.length === 1 ? ["1", ...args] : args).map(Number);
    if (args.length > 2 || !(last - first < MAX_SEQUENCE_LENGTH)) return [UNKNOWN];
    return Array.from({ length: last - first + 1 }, (_, index) => String(first + index));
  });

const analyzeSort: ProgramAnalyzer = ({ args, files, stdin }) => {
  const options = parseOptions(args, "-o -k -t -S -T --output --key");
  for (const name of options.getValues("-o --output")) files.recordWrite(name);
  return options.operands.length === 0 ? stdin : undefined;
};

const analyzeUniq: ProgramAnalyzer = ({ args, files, stdin }) => {
  const options = parseOptions(args, "-f -s -w");
  files.recordWrite(options.operands[1] ?? "");
  return options.operands.length === 0 && !options.hasOption("-c") ? stdin : undefined;
};

// Replacing newlines with another separator preserves the list of paths in `stdin`.
const analyzeTr: ProgramAnalyzer = ({ args, stdin }) =>
  args[0] === "\\n" ? createLineOutput(() => readOutputLines(stdin)) : undefined;

export const PRINTERS: ProgramTable = {
  "echo write-output": analyzeEcho,
  printf: analyzePrintf,
  cat: analyzeCat,
  "head tail less more bat batcat nl tac": analyzePager,
  mktemp: analyzeMktemp,
  pwd: analyzePwd,
  dirname: analyzeDirname,
  basename: analyzeBasename,
  "realpath readlink": analyzeRealpath,
  seq: analyzeSeq,
  sort: analyzeSort,
  uniq: analyzeUniq,
  tr: analyzeTr,
};
