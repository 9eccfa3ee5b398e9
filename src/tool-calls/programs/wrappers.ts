import { concatOutputs, type LazyOutput, readOutputLines } from "../lazy-output.ts";
import { encodeGlob, UNKNOWN } from "../sentinels.ts";
import { isReadOnlyCommand } from "./find.ts";
import { getNameSet, parseOptions } from "./options.ts";
import { type Invocation, ignoreInvocation, type ProgramAnalyzer, type ProgramTable } from "./program.ts";
import { createSpecAnalyzer, createSubcommandAnalyzer } from "./program-spec.ts";
import { analyzeContainerCopy } from "./transfers.ts";

/** Describes a program that executes its remaining arguments as a command. */
interface WrapperSpec {
  valueOptions?: string;
  /** The number of operands before the command, such as the duration operand of `timeout`. */
  skippedOperandCount?: number;
  /** The options that set the working directory. */
  directoryOptions?: string;
  /** The options whose value is a shell script. */
  scriptOptions?: string;
  /** The options whose value is an output file. */
  outputFileOptions?: string;
  /** The flags that prevent the command from being executed. */
  noExecuteFlags?: string;
  /** True if `TOOL@VERSION` operands and `--` can precede the command. */
  hasToolOperands?: boolean;
}

function createWrapperAnalyzer({
  valueOptions = "",
  skippedOperandCount = 0,
  directoryOptions = "",
  scriptOptions = "",
  outputFileOptions = "",
  noExecuteFlags = "",
  hasToolOperands = false,
}: WrapperSpec = {}): ProgramAnalyzer {
  const allValueOptions = `${valueOptions} ${directoryOptions} ${scriptOptions} ${outputFileOptions}`;
  return ({ args, files, shell, stdin }) => {
    const options = parseOptions(args, allValueOptions, true);
    if (options.hasOption(noExecuteFlags)) return undefined;
    for (const name of options.getValues(outputFileOptions)) files.recordWrite(name);
    const innerShell = options.hasOption(directoryOptions)
      ? shell.createSubshell(files.withWorkingDirectory(options.getValue(directoryOptions)))
      : shell;
    const text = options.getValue(scriptOptions);
    if (text !== undefined) return innerShell.createSubshell().analyzeScript(text, stdin);
    const separatorIndex = hasToolOperands && options.operands[0]?.includes("@") ? options.operands.indexOf("--") : -1;
    const words = options.operands.slice(Math.max(skippedOperandCount, separatorIndex));
    const commandIndex = words.findIndex((word) => word !== "--" && !/^\w+=/.test(word));
    if (commandIndex < 0) return undefined;
    const assignments = words.slice(0, commandIndex).filter((word) => word !== "--");
    const runner = assignments.length > 0 ? innerShell.createSubshell() : innerShell;
    for (const word of assignments) {
      const equalsIndex = word.indexOf("=");
      runner.setVariable(word.slice(0, equalsIndex), word.slice(equalsIndex + 1));
    }
    const commandWords = words.slice(commandIndex);
    // Some wrappers, such as `bundle exec`, pass a single argument to a shell.
    if (commandWords.length === 1 && commandWords.join().includes(" "))
      return runner.createSubshell().analyzeScript(commandWords.join(), stdin);
    return runner.analyzeCommand(commandWords, stdin);
  };
}

function analyzeXargs({ args, files, shell, stdin }: Invocation): LazyOutput {
  const valueOptions = "-I -J -n -P -L -d -s -a -E -i? --max-args --max-procs --delimiter --arg-file";
  const options = parseOptions(args, valueOptions, true);
  const command = options.operands.length > 0 ? options.operands : ["echo"];
  const argumentFile = options.getValue("-a --arg-file");
  const placeholder = options.getValue("-I -J -i --replace") || (options.hasOption("-i --replace") ? "{}" : undefined);
  const analyzeWithInput = (input: LazyOutput): LazyOutput => {
    const lines = readOutputLines(input);
    const isLineDelimited = placeholder !== undefined || options.hasOption("-0 --null -d --delimiter");
    const items = isLineDelimited ? lines : lines.flatMap((line) => line.split(/\s+/).filter(Boolean));
    if (placeholder === undefined) return shell.createSubshell().analyzeCommand([...command, ...items]);
    return concatOutputs(
      items.map((item) =>
        shell.createSubshell().analyzeCommand(command.map((word) => word.replaceAll(placeholder, () => item))),
      ),
    );
  };
  const input = argumentFile === undefined ? stdin : (): string => files.readText(argumentFile) ?? UNKNOWN;
  if (!isReadOnlyCommand(command)) return analyzeWithInput(input);
  // For a read-only `command`, `input` is evaluated only if a later command consumes the output.
  analyzeWithInput(undefined);
  return () => analyzeWithInput(input)?.() ?? UNKNOWN;
}

function analyzeParallel(call: Invocation): LazyOutput {
  const { operands } = parseOptions(call.args, "-j -n --jobs", true);
  const separatorIndex = operands.indexOf(":::");
  const command = (separatorIndex < 0 ? operands : operands.slice(0, separatorIndex)).join(" ");
  const items =
    separatorIndex < 0
      ? readOutputLines(call.stdin)
      : operands.slice(separatorIndex + 1).flatMap((word) => call.files.expandGlob(word));
  const script = command.includes("{}") ? command.replaceAll("{}", '"$1"') : `${command} "$1"`;
  return concatOutputs(items.map((item) => call.shell.createSubshell().analyzeScript(script, undefined, [item])));
}

const PACKAGE_OPTIONS = "-p --package --from --with --python --extra --group --env-file --filter -F -w --workspace";
const analyzePackageRunner = createWrapperAnalyzer({
  valueOptions: PACKAGE_OPTIONS,
  scriptOptions: "-c --call",
  directoryOptions: "--directory",
});
const PACKAGE_QUERIES = "ls list view info why outdated show search help whoami root bin prefix explain tree freeze";
// Yarn, pnpm and Bun execute an installed binary by name. These names usually refer to binaries rather than package
// scripts.
const INSTALLED_PROGRAMS = "prettier eslint biome stylelint oxlint dprint markdownlint rimraf cg tsx ts-node node";

/**
 * Analyzes an npm, pnpm, Yarn or Bun command. Package scripts and installs mark the call as opaque, so their writes are
 * detected after execution.
 */
export function analyzePackageManager(call: Invocation): LazyOutput {
  const options = parseOptions(call.args, `${PACKAGE_OPTIONS} -C --dir --cwd --prefix --directory`, true);
  const [subcommand = "", ...rest] = options.operands;
  const files = call.files.withWorkingDirectory(
    options.hasOption("--filter -F --workspace") ? UNKNOWN : options.getValue("-C --dir --cwd --directory"),
  );
  const innerCall = { ...call, files, shell: call.shell.createSubshell(files) };
  if (getNameSet("exec dlx x").has(subcommand)) return analyzePackageRunner({ ...innerCall, args: rest }) ?? undefined;
  if (subcommand === "pkg") return rest[0] === "get" ? undefined : void files.recordWrite("package.json");
  const operands = rest.filter((word) => !word.startsWith("-"));
  // `version` without an operand is read-only, and `init NAME` executes a generator instead of writing `package.json`.
  const editsManifest = subcommand === "version" ? operands.length > 0 : subcommand === "init" && operands.length === 0;
  if (
    editsManifest &&
    !options.hasOption("-w --prefix") &&
    !rest.some((word) => /^-(?:w|-workspace|-prefix|-help|h$)/.test(word))
  )
    files.recordWrite("package.json");
  const words = subcommand === "run" ? rest : options.operands;
  if (call.program !== "npm" && getNameSet(INSTALLED_PROGRAMS).has(words[0] ?? ""))
    return innerCall.shell.analyzeCommand(words, call.stdin);
  if (!getNameSet(PACKAGE_QUERIES).has(subcommand) && !options.hasOption("-v --version")) call.files.markOpaque();
  return undefined;
}

const analyzeSu: ProgramAnalyzer = ({ program, args, files, shell, stdin }) => {
  const scriptOptions = "-c --command --run";
  const options = parseOptions(args, scriptOptions);
  const text = options.getValue(scriptOptions);
  if (text === undefined) return files.markOpaque();
  // The working directory of a login shell is the target user's home directory, which is `UNKNOWN`.
  const isLoginShell = program === "su" && (options.hasOption("-l --login") || options.operands.includes("-"));
  return shell
    .createSubshell(files.withWorkingDirectory(isLoginShell ? UNKNOWN : undefined))
    .analyzeScript(text, stdin);
};

const analyzeConcurrently: ProgramAnalyzer = ({ args, shell }) => {
  const { operands } = parseOptions(args, "-n -c -p -s -m --names --prefix --prefix-colors --success");
  for (const text of operands) shell.createSubshell().analyzeScript(text);
};

const analyzeGitHubCli: ProgramAnalyzer = (call) => {
  const { args, files } = call;
  if (args.some((arg) => getNameSet("clone download checkout").has(arg))) files.markOpaque();
  if (args[1] === "download")
    createSpecAnalyzer({
      outputFileOptions: "-O --output",
      outputDirectoryOptions: "-D --dir",
      valueOptions: "-p -n -R -A",
    })(call);
};

const analyzeFlock: ProgramAnalyzer = (call) => {
  const { operands } = parseOptions(call.args, "-w -E --timeout", true);
  return createWrapperAnalyzer({ scriptOptions: "-c --command" })({ ...call, args: operands.slice(1) });
};

const analyzeScriptCommand: ProgramAnalyzer = ({ args, files, shell, stdin }) => {
  const options = parseOptions(args, "-c --command");
  files.recordWrite(options.operands[0] ?? "");
  shell.createSubshell().analyzeScript(options.getValue("-c --command") ?? "", stdin);
  files.markOpaque();
};

const analyzeWatch: ProgramAnalyzer = ({ args, shell }) =>
  shell.createSubshell().analyzeScript(parseOptions(args, "-n --interval", true).operands.join(" "));

const analyzeRimraf: ProgramAnalyzer = ({ args, files }) => {
  for (const name of parseOptions(args).operands)
    files.recordWrite(encodeGlob(name), { recursive: true, removes: true, noFollow: true });
};

export const WRAPPERS: ProgramTable = {
  "nohup builtin setsid caffeinate chronic unbuffer busybox cross-env shx corepack noglob": createWrapperAnalyzer(),
  "sudo doas": createWrapperAnalyzer({ valueOptions: "-u -g -p -C -h --user --group", directoryOptions: "-D --chdir" }),
  env: createWrapperAnalyzer({
    valueOptions: "-u --unset",
    directoryOptions: "-C --chdir",
    scriptOptions: "-S --split-string",
  }),
  command: createWrapperAnalyzer({ noExecuteFlags: "-v -V" }),
  exec: createWrapperAnalyzer({ valueOptions: "-a" }),
  "time gtime": createWrapperAnalyzer({ valueOptions: "-f --format", outputFileOptions: "-o --output" }),
  "timeout gtimeout": createWrapperAnalyzer({ valueOptions: "-k -s --kill-after --signal", skippedOperandCount: 1 }),
  "nice ionice stdbuf": createWrapperAnalyzer({ valueOptions: "-n -c -i -o -e" }),
  taskset: createWrapperAnalyzer({ skippedOperandCount: 1 }),
  "dotenv dotenv-cli": createWrapperAnalyzer({ valueOptions: "-e -f -v -c" }),
  "xvfb-run": createWrapperAnalyzer({ valueOptions: "-n -s" }),
  direnv: createSubcommandAnalyzer({ exec: createWrapperAnalyzer({ skippedOperandCount: 1 }) }),
  "su nix-shell": analyzeSu,
  concurrently: analyzeConcurrently,
  "npx bunx pnpx uvx": analyzePackageRunner,
  "npm pnpm yarn": analyzePackageManager,
  "uv poetry pipenv pdm hatch pipx rye pixi conda bundle mise": createSubcommandAnalyzer({
    "run exec x": createWrapperAnalyzer({
      valueOptions: `${PACKAGE_OPTIONS} -n --name --project`,
      hasToolOperands: true,
      directoryOptions: "--directory",
    }),
    [PACKAGE_QUERIES]: ignoreInvocation,
  }),
  "docker podman kubectl": createSubcommandAnalyzer({
    cp: analyzeContainerCopy,
    "ps images logs inspect get describe version": ignoreInvocation,
  }),
  gh: analyzeGitHubCli,
  flock: analyzeFlock,
  script: analyzeScriptCommand,
  watch: analyzeWatch,
  rimraf: analyzeRimraf,
  xargs: analyzeXargs,
  parallel: analyzeParallel,
};
