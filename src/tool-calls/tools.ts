import type { FileSystemView } from "./file-system-view.ts";
import { analyzeInlineScript } from "./inline/script.ts";
import { analyzePatch } from "./patches.ts";
import { hasPowerShellSyntax, translatePowerShell } from "./powershell.ts";
import { encodeGlob } from "./sentinels.ts";
import { ShellInterpreter } from "./shell/interpreter.ts";
import { recordTransfer } from "./transfer.ts";
import { resolvePath } from "./workspace.ts";

type ToolArguments = Record<string, unknown>;
export type ToolAnalyzer = (input: unknown, files: FileSystemView) => void;
type ArgumentsAnalyzer = (fields: ToolArguments, files: FileSystemView) => void;

const PATH_KEYS = `file_path filePath notebook_path absolute_path path target_file TargetFile AbsolutePath relative_path
  pathInProject filepath file_name fileName filename file paths file_paths filePaths files uri`.split(/\s+/);
const BATCH_KEYS = ["files", "actions", "changes", "edits"];
const SOURCE_KEYS = ["source", "source_path", "sourcePath", "src", "from", "old_path", "oldPath"];
const TARGET_KEYS = [
  "destination",
  "destination_path",
  "destinationPath",
  "dest",
  "to",
  "new_path",
  "newPath",
  "target",
];
const COMMAND_KEYS = ["command", "cmd", "commands", "CommandLine", "script", "input"];
const DIRECTORY_KEYS = ["workdir", "dir_path", "cwd", "Cwd", "working_directory", "workingDirectory", "directory"];
const BACKGROUND_KEYS = ["run_in_background", "is_background", "isBackground", "background", "detach"];
/** Arguments that differ in most calls and that no analyzer reads. They are not part of the key of a cached analysis. */
export const UNANALYZED_KEYS: ReadonlySet<string> = new Set(["description", "content", "old_string", "new_string"]);
const REMOVAL_OPTIONS = { recursive: true, removes: true, noFollow: true };

const analyzeRead: ArgumentsAnalyzer = (fields, files) => {
  for (const name of getPathArguments(fields, files)) files.recordRead(name);
};

const analyzeWrite: ArgumentsAnalyzer = (fields, files) => {
  for (const name of getPathArguments(fields, files)) {
    files.recordWrite(name);
    // Some tools normalize `link/..` lexically before opening a path and others let the OS resolve it, so both paths
    // are recorded.
    if (name.includes("..")) files.recordWrite(resolvePath(name, files.cwd, files.log.workspace));
  }
};

const analyzeDelete: ArgumentsAnalyzer = (fields, files) => {
  for (const name of getPathArguments(fields, files)) files.recordWrite(name, REMOVAL_OPTIONS);
};

const createTransferAnalyzer =
  (removes: boolean): ArgumentsAnalyzer =>
  (fields, files) => {
    const [target] = getPathArguments(fields, files, TARGET_KEYS);
    const sources = getPathArguments(fields, files, [...SOURCE_KEYS, ...PATH_KEYS]);
    if (target !== undefined) recordTransfer(files, sources, target, { removes, recursive: true });
  };

const analyzePatchTool: ArgumentsAnalyzer = (fields, files) => {
  const operation = parseToolArguments(fields.operation ?? fields);
  if (typeof operation.path === "string") {
    (operation.type === "delete_file" ? analyzeDelete : analyzeWrite)(operation, files);
    for (const name of getPathArguments(operation, files, ["moveTo"])) files.recordWrite(name);
  } else {
    const text = getStringArguments(fields, ["command", "input", "patch", "patchText", "diff"]).join("\n");
    analyzePatch(text, files.withWorkingDirectory(getStringArguments(fields, DIRECTORY_KEYS)[0]));
  }
};

const createShellAnalyzer =
  (isPowerShell: boolean): ArgumentsAnalyzer =>
  (outerFields, files) => {
    const fields = parseToolArguments(outerFields.action ?? outerFields);
    const workingView = files.withWorkingDirectory(getPathArguments(fields, files, DIRECTORY_KEYS)[0]);
    const commandTexts = getStringArguments(fields, COMMAND_KEYS);
    const args = getStringArguments(fields, ["args"]);
    if (BACKGROUND_KEYS.some((key) => fields[key] === true)) files.log.effects.startsBackgroundJob = true;
    if (commandTexts.length === 0) files.markOpaque();
    else if (Array.isArray(fields.command ?? fields.cmd) || args.length > 0)
      new ShellInterpreter(workingView).analyzeCommand([...commandTexts, ...args]);
    else {
      for (const text of commandTexts) {
        // Some transcripts record an `apply_patch` call as its two arguments joined without quotes.
        if (/^\s*apply_patch\s+\*\*\* Begin Patch/.test(text)) {
          analyzePatch(text, workingView);
          continue;
        }
        const needsTranslation = isPowerShell || (files.log.workspace.windows && hasPowerShellSyntax(text));
        new ShellInterpreter(workingView).analyzeScript(needsTranslation ? translatePowerShell(text) : text);
      }
    }
  };

/**
 * Analyzes an `exec` call. With an `input` or `code` argument it is JavaScript that calls other tools; otherwise it is
 * a shell command.
 */
const analyzeExec: ArgumentsAnalyzer = (fields, files) => {
  const [code] = getStringArguments(fields, ["input", "code"]);
  if (code === undefined) createShellAnalyzer(false)(fields, files);
  else
    analyzeInlineScript(code, "javascript", new ShellInterpreter(files), (name, input) =>
      findToolAnalyzer(name)?.(input, files),
    );
};

const analyzePython: ArgumentsAnalyzer = (fields, files) => {
  files.markOpaque();
  for (const code of getStringArguments(fields, ["code", "input", "query"]))
    analyzeInlineScript(code, "python", new ShellInterpreter(files));
};

const analyzeTextEditorTool: ArgumentsAnalyzer = (fields, files) =>
  (fields.command === "view" ? analyzeRead : analyzeWrite)(fields, files);

const analyzeReadManyFiles: ArgumentsAnalyzer = (fields, files) => {
  for (const glob of getStringArguments(fields, ["include", "paths"])) files.recordRead(encodeGlob(glob));
};

const analyzeCreateDirectory: ArgumentsAnalyzer = (fields, files) => {
  for (const name of getPathArguments(fields, files)) files.recordDirectoryCreation(name);
};

const analyzeWriteStdin: ArgumentsAnalyzer = (fields, files) => fields.chars && files.markOpaque();

/** Maps tool names to analyzers. Names are lowercase, with `_`, `.` and `-` removed. */
const TOOL_TABLE: [names: string, analyzer: ArgumentsAnalyzer][] = [
  [
    "read view readfile readtextfile readmediafile readmultiplefiles viewfile openfile notebookread fileread",
    analyzeRead,
  ],
  [
    `write edit multiedit notebookedit replace create writefile editfile createfile savefile updatefile appendfile
    appendtofile writetofile writetextfile createtextfile createnewfile modifyfile filewrite fileedit strreplace
    searchreplace editblock editnotebook replaceinfile replacetextinfile replacestringinfile replacefilecontent
    multireplacefilecontent inserteditintofile replacesymbolbody insertaftersymbol insertbeforesymbol replaceregex
    replacecontent`,
    analyzeWrite,
  ],
  ["delete deletefile removefile filedelete deletedirectory removedirectory", analyzeDelete],
  ["movefile renamefile", createTransferAnalyzer(true)],
  ["copyfile", createTransferAnalyzer(false)],
  ["applypatch applydiff", analyzePatchTool],
  [
    `bash shell localshell shellcommand execcommand containerexec runshellcommand runcommand runshell runbash terminal
    executecommand executebash executeshell executeshellcommand runterminalcmd runterminalcommand runinterminal
    startprocess execute monitor`,
    createShellAnalyzer(false),
  ],
  ["powershell pwsh", createShellAnalyzer(true)],
  ["exec", analyzeExec],
  ["python pythonrepl runpython executepython executecode", analyzePython],
  ["strreplaceeditor strreplacebasededittool texteditor", analyzeTextEditorTool],
  ["readmanyfiles", analyzeReadManyFiles],
  ["createdirectory makedirectory", analyzeCreateDirectory],
  ["writestdin", analyzeWriteStdin],
];

const ANALYZER_BY_TOOL_NAME = new Map<string, ToolAnalyzer>();
for (const [names, analyzeArguments] of TOOL_TABLE) {
  for (const name of names.split(/\s+/)) {
    ANALYZER_BY_TOOL_NAME.set(name, (input, files) => {
      const fields = parseToolArguments(input);
      // Only edit and patch tools have a dry run. Other tools ignore the argument.
      if (fields.dryRun === true && /edit|patch|replace/.test(name)) return;
      if (namesHostedRepository(fields) || (fields.bucket ?? fields.host))
        analyzeRemoteWrites(analyzeArguments, fields, files);
      else analyzeArguments(fields, files);
    });
  }
}

const FILE_NOUN = "(?:files?|director(?:y|ies)|folders?)";
/** Matches a snake_case name that ends in one of `verbs` and a file noun, in either order, after any prefix. */
const compileFileToolPattern = (verbs: string): RegExp =>
  new RegExp(
    `(?:^|_)(?:(?:${verbs})_(?:(?:a|new|multiple|many|text|local|remote|repo|repository|project|workspace|in|to)_){0,3}` +
      `${FILE_NOUN}(?:_contents?)?|${FILE_NOUN}_(?:${verbs}))$`,
  );
/** Recognizes the file tools that are not in `TOOL_TABLE`, such as those of MCP servers, by the words of their name. */
const FILE_TOOL_PATTERNS: [RegExp, ArgumentsAnalyzer][] = [
  [compileFileToolPattern("delete|remove|trash|unlink"), analyzeDelete],
  [compileFileToolPattern("move|rename"), createTransferAnalyzer(true)],
  [compileFileToolPattern("copy"), createTransferAnalyzer(false)],
  [
    compileFileToolPattern(
      "create|update|upsert|write|overwrite|edit|modify|patch|replace|append|save|put|push|commit",
    ),
    analyzeWrite,
  ],
];
const MAX_TOOL_NAME_LENGTH = 256;
const MAX_CACHED_NAME_COUNT = 1000;
const cachedAnalyzerByName = new Map<string, ToolAnalyzer | null>();

/** Returns the analyzer for the tool `name`, or undefined if `name` cannot be a file or shell tool. */
export function findToolAnalyzer(name: string): ToolAnalyzer | undefined {
  let analyzer = cachedAnalyzerByName.get(name);
  if (analyzer === undefined) {
    analyzer = findListedAnalyzer(name) ?? inferFileToolAnalyzer(name) ?? inferShellToolAnalyzer(name) ?? null;
    if (cachedAnalyzerByName.size >= MAX_CACHED_NAME_COUNT) cachedAnalyzerByName.clear();
    if (name.length <= MAX_TOOL_NAME_LENGTH) cachedAnalyzerByName.set(name, analyzer);
  }
  return analyzer ?? undefined;
}

function findListedAnalyzer(name: string): ToolAnalyzer | undefined {
  const findByBaseName = (baseName: string): ToolAnalyzer | undefined =>
    ANALYZER_BY_TOOL_NAME.get(baseName.replace(/[_.-]/g, "").toLowerCase());
  const separatorIndex = name.lastIndexOf("__");
  if (separatorIndex >= 0) return findByBaseName(name.slice(separatorIndex + 2));
  // The `mcp_SERVER_TOOL` format uses a single underscore as the separator, so try the last three and the last two
  // segments.
  if (name.startsWith("mcp_"))
    return findByBaseName(name.split("_").slice(-3).join("")) ?? findByBaseName(name.split("_").slice(-2).join(""));
  return findByBaseName(name.startsWith("functions.") ? name.slice("functions.".length) : name);
}

/** A name does not tell which file system the tool writes to, so the inferred writes have the kind `remote`. */
function inferFileToolAnalyzer(name: string): ToolAnalyzer | undefined {
  if (!/file|director|folder/i.test(name)) return undefined;
  const snakeCaseName = toSnakeCase(name);
  const [, analyzeArguments] = FILE_TOOL_PATTERNS.find(([pattern]) => pattern.test(snakeCaseName)) ?? [];
  return (
    analyzeArguments && ((input, files) => analyzeRemoteWrites(analyzeArguments, parseToolArguments(input), files))
  );
}

const SHELL_WORD_PATTERN = /(?:^|_)(?:terminal|shell|bash|zsh|powershell|commands?|cmd|process|exec)(?:_|$)/;
/** Matches the name of a tool that takes a command as text and does not execute it. */
const NON_EXECUTING_TOOL_PATTERN =
  /(?:^|_)(?:explain|describe|validate|check|lint|parse|analy[sz]e|suggest|search|lookup|get|list|save|add|history|help)_/;
const REMOTE_TOOL_PATTERN = /(?:^|_)(?:ssh|remote|docker|container|pods?|k8s|kubernetes|sandbox|redis|adb)(?:_|$)/;

/** Returns an analyzer for the `command` argument of an MCP tool, or of a tool whose name suggests a shell. */
function inferShellToolAnalyzer(name: string): ToolAnalyzer | undefined {
  if (!/^mcp|_/.test(name) && !/.(?:Terminal|Shell|Command)/.test(name)) return undefined;
  const snakeCaseName = toSnakeCase(name);
  if (!name.startsWith("mcp") && !SHELL_WORD_PATTERN.test(snakeCaseName)) return undefined;
  if (NON_EXECUTING_TOOL_PATTERN.test(toSnakeCase(name.split("__").at(-1) ?? ""))) return undefined;
  const analyzeShell = createShellAnalyzer(snakeCaseName.includes("powershell"));
  return (input, files) => {
    const fields = parseToolArguments(input);
    const [command] = getStringArguments(fields, ["command", "cmd", "commands"]);
    // A slash command is not a program path.
    if (command === undefined || /^\/[\w:-]+(?:\s|$)/.test(command)) return;
    // `action` selects an operation in these tools, whereas the shell analyzer reads its arguments from it.
    const shellFields = { ...fields, action: undefined };
    if (fields.host || REMOTE_TOOL_PATTERN.test(snakeCaseName)) analyzeRemoteWrites(analyzeShell, shellFields, files);
    else analyzeShell(shellFields, files);
  };
}

function toSnakeCase(name: string): string {
  return name
    .slice(-MAX_TOOL_NAME_LENGTH)
    .replace(/(?<=[a-z])(?=[A-Z])|[\W_]+/g, "_")
    .toLowerCase();
}

/** Records the writes of `analyzeArguments` with the kind `remote`. Its reads are not of local files and are omitted. */
function analyzeRemoteWrites(analyzeArguments: ArgumentsAnalyzer, fields: ToolArguments, files: FileSystemView): void {
  const { effects } = files.log;
  const [readCount, writeCount, wasOpaque] = [effects.reads.length, effects.writes.length, effects.opaque];
  try {
    analyzeArguments(fields, files);
    // A leading slash denotes the root of a hosted repository.
    if (namesHostedRepository(fields)) {
      const paths = getPathArguments(fields, files).filter((path) => path.startsWith("/"));
      if (paths.length > 0) analyzeArguments({ paths: paths.map((path) => `.${path}`) }, files);
    }
  } finally {
    files.log.truncateReads(readCount);
    effects.opaque = wasOpaque;
    for (const write of effects.writes.slice(writeCount)) if (write.kind !== "fileless") write.kind = "remote";
  }
}

function namesHostedRepository(fields: ToolArguments): boolean {
  return Boolean(fields.repo ?? fields.repository ?? fields.project_id);
}

/** Converts `input` to an object. It may be an object, a JSON string, an argument vector or raw text. */
function parseToolArguments(input: unknown): ToolArguments {
  if (Array.isArray(input)) return { command: input };
  if (typeof input !== "string") return typeof input === "object" && input !== null ? (input as ToolArguments) : {};
  try {
    return input.startsWith("{") ? JSON.parse(input) : { input };
  } catch {
    return { input };
  }
}

/** Returns the string values of the first of `keys` whose value in `fields` is a non-empty string or an array. */
function getStringArguments(fields: ToolArguments, keys: string[]): string[] {
  for (const key of keys) {
    const value = fields[key];
    if (typeof value === "string" && value !== "") return [value];
    if (Array.isArray(value)) return value.filter((item) => typeof item === "string");
  }
  return [];
}

/** Returns the paths under `keys`. For `PATH_KEYS`, it includes those of a batch such as `files: [{ path }]`. */
function getPathArguments(fields: ToolArguments, files: FileSystemView, keys: string[] = PATH_KEYS): string[] {
  const { home } = files.log.workspace;
  const names = getStringArguments(fields, keys);
  const isBatch = keys === PATH_KEYS && BATCH_KEYS.some((key) => fields[key]);
  return (isBatch ? [...names, ...getBatchPaths(fields)] : names).map((name) => {
    if (name.startsWith("file://")) return convertFileUrlToPath(name);
    return home && /^~[\\/]/.test(name) ? home + name.slice(1) : name;
  });
}

function getBatchPaths(fields: ToolArguments): string[] {
  return BATCH_KEYS.flatMap((key) => fields[key] ?? []).flatMap((entry) => {
    if (typeof entry !== "object" || entry === null) return [];
    const paths = getStringArguments(entry as ToolArguments, PATH_KEYS);
    // A `files` object without a path argument maps each path to its content.
    return paths.length === 0 && entry === fields.files ? Object.keys(entry) : paths;
  });
}

function convertFileUrlToPath(url: string): string {
  const path = url.replace(/^file:\/\/(?:\/(?=[a-z]:))?/i, "");
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}
