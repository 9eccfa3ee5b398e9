import { encodeGlob, UNKNOWN } from "../sentinels.ts";
import { recordTransfer } from "../transfer.ts";
import { getBaseName } from "../workspace.ts";
import {
  type AbstractValue,
  combineValues,
  type FunctionCall,
  getDictionaryEntries,
  joinPaths,
  UNKNOWN_VALUE,
} from "./values.ts";

type CallAnalyzer = (call: FunctionCall) => AbstractValue | undefined;

/**
 * Calls `recordEffect` for each possible string of `value`. If `value` is a function parameter, also registers the
 * effect for each later call of that function.
 */
function applyToArgument(
  value: AbstractValue | undefined,
  call: FunctionCall,
  recordEffect: (text: string, call: FunctionCall) => void,
): undefined {
  value?.deferredEffects?.push((argument, laterCall) => applyToArgument(argument, laterCall, recordEffect));
  for (const text of value?.texts ?? []) recordEffect(text, call);
}

const analyzeWrite: CallAnalyzer = (call) =>
  applyToArgument(call.args[0], call, (text, { shell }) => shell.files.recordWrite(text));

const analyzeRemove: CallAnalyzer = (call) =>
  applyToArgument(call.args[0], call, (text, { shell }) =>
    shell.files.recordWrite(text, { recursive: true, removes: true, noFollow: true }),
  );

const createTransferAnalyzer =
  (removes: boolean, isTargetDirectory?: boolean): CallAnalyzer =>
  (call) => {
    const sources = call.args[0]?.texts ?? [];
    return applyToArgument(call.args[1], call, (text, { shell }) => {
      for (const source of sources)
        recordTransfer(shell.files, [source], text, { removes, recursive: true, isTargetDirectory });
    });
  };

const analyzeOpen: CallAnalyzer = (call) => {
  const [first = call.namedArgs.get("file"), ...rest] = call.args;
  // Perl's `open` takes a file handle first, and its mode may be a prefix of the file name argument.
  const [, perlMode, perlName] = /^\s*(\+?>>?|\+<)(?::\S+)?\s*(.*)$/.exec(rest[0]?.texts[0] ?? "") ?? [];
  if (perlMode) return analyzeWrite({ ...call, args: [rest[1] ?? { texts: [perlName ?? ""] }] });
  const mode = (call.namedArgs.get("mode") ?? rest[0])?.texts[0] ?? "";
  return /^(?:[bt]?[wax]|r[bt]?\+)[\w+:|]{0,8}$/.test(mode) && first
    ? analyzeWrite({ ...call, args: [first] })
    : undefined;
};

const analyzeSubprocess: CallAnalyzer = ({ args: [command, secondArgument], namedArgs, shell }) => {
  const cwd = (namedArgs.get("cwd") ?? secondArgument?.fields?.get("cwd"))?.texts[0];
  const subshell = shell.createSubshell(shell.files.withWorkingDirectory(cwd));
  if (command?.items || secondArgument?.items)
    subshell.analyzeCommand([...(command?.texts ?? []), ...(secondArgument?.items ? secondArgument.texts : [])]);
  else for (const text of command?.texts ?? []) subshell.analyzeScript(text);
  return undefined;
};

const evaluatePathJoin: CallAnalyzer = ({ args: [first = { texts: ["."] }, ...rest] }) => ({
  ...rest.reduce((joinedValue, part) => combineValues(joinedValue, part, joinPaths), first),
  name: undefined,
  isPath: true,
});

function evaluateGlob(
  { args: [directory = UNKNOWN_VALUE, pattern], shell }: FunctionCall,
  infix: string,
): AbstractValue {
  const globs = pattern ? combineValues(directory, pattern, (left, right) => `${left}/${infix}${right}`) : directory;
  return { texts: globs.texts.flatMap((glob) => shell.files.expandGlob(encodeGlob(glob))), isPath: true };
}

function createAnalyzerMap(analyzers: Record<string, CallAnalyzer>): Map<string, CallAnalyzer> {
  return new Map(
    Object.entries(analyzers).flatMap(([names, analyzer]) => names.split(/\s+/).map((name) => [name, analyzer])),
  );
}

const analyzeFileInput: CallAnalyzer = (call) => (call.namedArgs.has("inplace") ? analyzeWrite(call) : undefined);

/**
 * Keys are the last one or two segments of a qualified function name. An ambiguous name such as `remove` requires its
 * module.
 */
const WRITING_FUNCTIONS: Record<string, CallAnalyzer> = {
  [`writeFileSync appendFileSync writeFile appendFile createWriteStream truncateSync chmodSync outputFileSync writeJsonSync
    writeTextFile writeTextFileSync Bun.write File.write File.binwrite IO.write FileUtils.touch file_put_contents
    os.truncate os.chmod fs.truncate set_key to_csv to_json to_parquet to_excel savefig savetxt`]: analyzeWrite,
  [`unlink unlinkSync rmSync rmdirSync removeSync rmtree rm_rf rm_f rm_r os.remove fs.rm promises.rm fs.remove Deno.remove
    File.delete FileUtils.rm .rm .remove`]: analyzeRemove,
  "renameSync os.rename os.replace fs.rename promises.rename File.rename .rename": createTransferAnalyzer(true, false),
  "shutil.move FileUtils.mv": createTransferAnalyzer(true),
  "copyFileSync copyFile cpSync copyfile copytree fs.cp promises.cp": createTransferAnalyzer(false, false),
  "shutil.copy copy2 FileUtils.cp FileUtils.cp_r": createTransferAnalyzer(false),
  "fileinput.input FileInput": analyzeFileInput,
  "open openSync fopen File.new ZipFile": analyzeOpen,
  [`os.system os.popen subprocess.run subprocess.call check_call check_output Popen execSync execFileSync spawnSync
    child_process.exec shell_exec .system`]: analyzeSubprocess,
};

const getWorkingDirectory: CallAnalyzer = ({ shell }) => ({ texts: [shell.files.cwd], isPath: true });

const getHomeDirectory: CallAnalyzer = ({ shell }) => ({
  texts: [shell.files.log.workspace.home ?? UNKNOWN],
  isPath: true,
});

const getTemporaryDirectory: CallAnalyzer = ({ shell }) => ({
  texts: shell.files.log.workspace.temporaryDirectories.slice(0, 1),
});

const expandHomeDirectory: CallAnalyzer = ({ args: [first = UNKNOWN_VALUE], shell }) => ({
  texts: first.texts.map((text) => text.replace(/^~/, shell.files.log.workspace.home ?? UNKNOWN)),
  isPath: true,
});

const evaluateObjectEntries: CallAnalyzer = ({ args: [first = UNKNOWN_VALUE] }) => getDictionaryEntries(first);

const evaluateGlobFunction: CallAnalyzer = (call) => evaluateGlob({ ...call, args: call.args.slice(0, 1) }, "");

// Only the directory of each tuple is static. The file names are `UNKNOWN` because the loop body usually filters
// them.
const evaluateOsWalk: CallAnalyzer = ({ args: [directory = UNKNOWN_VALUE] }) => ({
  ...UNKNOWN_VALUE,
  items: [{ ...UNKNOWN_VALUE, items: [directory] }],
});

const analyzeChdir: CallAnalyzer = ({ args, shell }) => void shell.analyzeCommand(["cd", args[0]?.texts[0] ?? UNKNOWN]);

const evaluateImport: CallAnalyzer = ({ args }) => ({
  texts: [UNKNOWN],
  name: args[0]?.texts[0]?.replace(/^node:/, "").replace("/", "."),
});

export const FUNCTION_ANALYZERS: Map<string, CallAnalyzer> = createAnalyzerMap({
  ...WRITING_FUNCTIONS,
  "Path PurePath Pathname Pathname.new path.join path.resolve File.join abspath realpath .str .String .sorted .list":
    evaluatePathJoin,
  "os.getcwd process.cwd Path.cwd Dir.pwd": getWorkingDirectory,
  "Path.home os.homedir": getHomeDirectory,
  "os.tmpdir gettempdir mkdtemp": getTemporaryDirectory,
  "expanduser expand_path": expandHomeDirectory,
  "Object.entries": evaluateObjectEntries,
  "glob iglob globSync": evaluateGlobFunction,
  "os.walk": evaluateOsWalk,
  chdir: analyzeChdir,
  ".require .import .__import__": evaluateImport,
});

const analyzePathRename: CallAnalyzer = (call) =>
  call.args.length === 2 ? createTransferAnalyzer(true, false)(call) : undefined;

/** The path object methods that write files. The receiver is passed as the first element of `args`. */
const WRITING_METHODS: Record<string, CallAnalyzer> = {
  "write_text write_bytes write touch chmod": analyzeWrite,
  "unlink rmtree delete": analyzeRemove,
  "rename replace": analyzePathRename,
  open: analyzeOpen,
};

const evaluateGlobMethod: CallAnalyzer = (call) => evaluateGlob(call, "");

const evaluateRecursiveGlob: CallAnalyzer = (call) => evaluateGlob(call, "**/");

const evaluateIterdir: CallAnalyzer = (call) =>
  evaluateGlob({ ...call, args: [call.args[0] ?? UNKNOWN_VALUE, { texts: ["*"] }] }, "");

const replacePathSuffix: CallAnalyzer = ({ args: [receiver = UNKNOWN_VALUE, suffix = UNKNOWN_VALUE] }) =>
  combineValues(receiver, suffix, (text, extension) => text.replace(/(?<=[^/])\.\w+$/, "") + extension);

const replacePathName: CallAnalyzer = ({ args: [receiver = UNKNOWN_VALUE, name = UNKNOWN_VALUE] }) =>
  combineValues(receiver, name, (text, newName) => text.slice(0, -getBaseName(text).length) + newName);

export const PATH_METHOD_ANALYZERS: Map<string, CallAnalyzer> = createAnalyzerMap({
  ...WRITING_METHODS,
  "joinpath resolve absolute as_posix": evaluatePathJoin,
  expanduser: expandHomeDirectory,
  glob: evaluateGlobMethod,
  rglob: evaluateRecursiveGlob,
  iterdir: evaluateIterdir,
  with_suffix: replacePathSuffix,
  with_name: replacePathName,
});

let writingFunctionPattern: RegExp | undefined;

/**
 * Returns true if `code` contains the name of a function that can write files. Most inline scripts do not, and are not
 * tokenized.
 */
export function hasWritingFunctionName(code: string): boolean {
  if (!writingFunctionPattern) {
    const names = Object.keys({ ...WRITING_FUNCTIONS, ...WRITING_METHODS }).flatMap((nameList) =>
      nameList.split(/\s+/),
    );
    writingFunctionPattern = new RegExp(
      `\\b(?:${names.map((name) => name.slice(name.indexOf(".") + 1)).join("|")})\\b`,
    );
  }
  return writingFunctionPattern.test(code);
}
