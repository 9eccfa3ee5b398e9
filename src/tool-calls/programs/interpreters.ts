import { analyzeInlineScript } from "../inline/script.ts";
import type { Language } from "../inline/tokens.ts";
import type { LazyOutput } from "../lazy-output.ts";
import { translatePowerShell } from "../powershell.ts";
import { decodeSentinels, isLiteral, UNKNOWN } from "../sentinels.ts";
import { recordInPlaceEdits } from "./editors.ts";
import { analyzeDenoFmt } from "./formatters.ts";
import { getNameSet, parseOptions } from "./options.ts";
import type { Invocation, ProgramAnalyzer, ProgramTable } from "./program.ts";
import { createSubcommandAnalyzer } from "./program-spec.ts";
import { analyzeWrappedCommand } from "./unknown-wrappers.ts";
import { analyzePackageManager } from "./wrappers.ts";

/**
 * Returns the script source from `stdin`, or from `file` if the same call wrote it. Scripts that already exist on disk
 * are not analyzed.
 */
function readScriptText({ files, stdin }: Invocation, file: string | undefined): string | undefined {
  if (file === undefined || file === "-" || file === "/dev/stdin") return stdin?.();
  return isLiteral(file + files.cwd) ? files.log.getPlannedText(files.getRealPath(file)) : undefined;
}

function analyzeShell(call: Invocation): LazyOutput {
  const options = parseOptions(call.args, "-o -O --rcfile", true);
  if (options.hasOption("-n --version")) return undefined;
  const [first, ...rest] = options.operands;
  const isInline = options.hasOption("-c");
  const text = isInline ? first : readScriptText(call, options.hasOption("-s") ? undefined : first);
  if (text === undefined) return void call.files.markOpaque();
  const args = options.hasOption("-s") ? options.operands : rest.slice(isInline ? 1 : 0);
  const subshell = call.shell.createSubshell();
  if (isInline && rest[0] !== undefined) subshell.setVariable("0", rest[0]);
  return subshell.analyzeScript(text, isInline ? call.stdin : undefined, args);
}

/**
 * Analyzes a program that has no registered analyzer. Unless `call.path` is a script that the same call wrote, it
 * analyzes a command in the arguments and marks the call as opaque. See `analyzeWrappedCommand` for `isAnalyzedProgram`.
 */
export function analyzeUnknownProgram(call: Invocation, isAnalyzedProgram: (word: string) => boolean): LazyOutput {
  const text = call.path.includes("/") ? readScriptText(call, call.path) : undefined;
  const interpreter = text === undefined ? undefined : (/^#!(?:\S*env )?(\S+)/.exec(text)?.[1] ?? "sh");
  if (interpreter === undefined || interpreter === call.path) {
    analyzeWrappedCommand(call, isAnalyzedProgram);
    return void call.files.markOpaque();
  }
  return call.shell.createSubshell().analyzeCommand([interpreter, call.path, ...call.args], call.stdin);
}

function createInterpreterAnalyzer(
  language: Language,
  inlineCodeOptions: string,
  valueOptions: string,
): ProgramAnalyzer {
  const allValueOptions = `${inlineCodeOptions} ${valueOptions}`;
  return (call) => {
    // Node's `-pe` combines two options. Replace it with `-p`, which would otherwise be parsed with the value `e`.
    const args = language === "javascript" ? call.args.map((arg) => (arg === "-pe" ? "-p" : arg)) : call.args;
    const options = parseOptions(args, allValueOptions, true);
    if (options.hasOption("--version")) return;
    const hasInlineCode = options.hasOption(inlineCodeOptions);
    const text = hasInlineCode
      ? options.getValues(inlineCodeOptions).join("\n")
      : readScriptText(call, options.operands[0]);
    const operands = options.operands.slice(hasInlineCode ? 0 : 1);
    const supportsInPlaceEdit = getNameSet(valueOptions).has("-i?");
    if (supportsInPlaceEdit && options.hasOption("-i"))
      recordInPlaceEdits(call.files, operands, options.getValue("-i"), options.getValues(inlineCodeOptions));
    // An inline `-p` or `-n` filter is not opaque: it is assumed to write only through the functions that
    // `analyzeInlineScript` recognizes.
    if (!(supportsInPlaceEdit && hasInlineCode && options.hasOption("-p -n"))) call.files.markOpaque();
    if (text !== undefined) analyzeInlineScript(text, language, call.shell.createSubshell(), undefined, operands);
  };
}

const analyzeNode = createInterpreterAnalyzer(
  "javascript",
  "-e -p --eval --print",
  "-r --require --import --loader --input-type --env-file",
);
const analyzePythonScript = createInterpreterAnalyzer("python", "-c", "-W -X");

function analyzePython(call: Invocation): LazyOutput {
  const index = call.args.findIndex((arg) => !/^-[a-bd-ln-zA-Z]+$/.test(arg));
  if (call.args[index] !== "-m") return analyzePythonScript(call) ?? undefined;
  const [name, ...args] = call.args.slice(index + 1);
  if (name !== "json.tool") return call.shell.createSubshell().analyzeCommand([name ?? UNKNOWN, ...args], call.stdin);
  return void call.files.recordWrite(parseOptions(args, "--indent").operands[1] ?? "");
}

function analyzeWindowsShell({ args, shell, files }: Invocation): LazyOutput {
  const flagIndex = args.findIndex((arg) => /^(?:-c|-command|\/{1,2}[ck])$/i.test(arg));
  if (flagIndex < 0) return void files.markOpaque();
  return shell
    .createSubshell()
    .analyzeScript(translatePowerShell(decodeSentinels(args.slice(flagIndex + 1).join(" "), UNKNOWN)));
}

const analyzeSource: ProgramAnalyzer = (call) => {
  const text = readScriptText(call, call.args[0]);
  return text === undefined ? call.files.markOpaque() : call.shell.analyzeScript(text);
};

const analyzeBun: ProgramAnalyzer = (call) =>
  /^-[ep]$|^--(?:eval|print)$/.test(call.args[0] ?? "") ? analyzeNode(call) : analyzePackageManager(call);

const analyzeDenoEval: ProgramAnalyzer = (call) => analyzeNode({ ...call, args: ["-e", ...call.args.slice(-1)] });

export const INTERPRETERS: ProgramTable = {
  "bash sh zsh dash ksh ash fish": analyzeShell,
  "source .": analyzeSource,
  "powershell pwsh cmd": analyzeWindowsShell,
  "python py pypy": analyzePython,
  "node nodejs tsx ts-node": analyzeNode,
  bun: analyzeBun,
  deno: createSubcommandAnalyzer({
    fmt: analyzeDenoFmt,
    eval: analyzeDenoEval,
  }),
  perl: createInterpreterAnalyzer("perl", "-e -E", "-i? -I -M? -m? -F? -C? -x?"),
  ruby: createInterpreterAnalyzer("ruby", "-e", "-i? -I -r -F? -E"),
  php: createInterpreterAnalyzer("php", "-r", "-d -c"),
};
