import { encodeGlob } from "../sentinels.ts";
import { recordTransfer } from "../transfer.ts";
import type { Invocation, ProgramAnalyzer, ProgramTable } from "./program.ts";

const SWITCH_PARAMETER_PATTERN =
  /^(?:force|recurse|r|append|nonewline|noclobber|passthru|raw|whatif|verbose|usebasicparsing|\w+:.*)$/;
const PATH_PARAMETERS = ["path", "literalpath", "filepath"];

/**
 * Maps each lowercase parameter name in `args` to its values. Positional parameters have the keys "0", "1" and so on.
 */
function parseCmdletParameters(args: string[]): Map<string, string[]> {
  const parameters = new Map<string, string[]>();
  let name: string | undefined;
  let currentValues: string[] = [];
  let position = 0;
  for (const [index, arg] of args.entries()) {
    if (arg === "," || /^\/[a-z]$/i.test(arg)) continue;
    if (/^-[a-z]/i.test(arg)) {
      name = arg.slice(1).toLowerCase();
      parameters.set(name, []);
      if (SWITCH_PARAMETER_PATTERN.test(name)) name = undefined;
    } else if (args[index - 1] === ",") {
      currentValues.push(arg);
    } else {
      currentValues = [arg];
      parameters.set(name ?? String(position++), currentValues);
      name = undefined;
    }
  }
  return parameters;
}

/**
 * Creates an analyzer that calls `recordEffects` with the path arguments of a cmdlet. `getParameter` returns the first
 * of `names` that has a value; the name "next" selects the positional parameter after the paths.
 */
function createCmdletAnalyzer(
  recordEffects: (call: Invocation, paths: string[], getParameter: (...names: string[]) => string | undefined) => void,
): ProgramAnalyzer {
  return (call) => {
    const parameters = parseCmdletParameters(call.args);
    if (parameters.has("whatif")) return;
    const namedPaths = PATH_PARAMETERS.map((name) => parameters.get(name)).find(Boolean);
    const paths = (namedPaths ?? parameters.get("0") ?? []).map((path) =>
      parameters.has("literalpath") ? path : encodeGlob(path),
    );
    if (paths.length === 0) call.files.markOpaque();
    recordEffects(call, paths, (...names) =>
      names.map((name) => parameters.get(name === "next" ? (namedPaths ? "0" : "1") : name)?.[0]).find(Boolean),
    );
  };
}

const createTransferAnalyzer = (removes: boolean): ProgramAnalyzer =>
  createCmdletAnalyzer(({ files }, paths, getParameter) =>
    recordTransfer(files, paths, getParameter("destination", "next") ?? ".", { removes, recursive: true }),
  );

const analyzeInvokeWebRequest: ProgramAnalyzer = ({ args, files }) =>
  files.recordWrite(parseCmdletParameters(args).get("outfile")?.[0] ?? "");

const analyzePopLocation: ProgramAnalyzer = ({ shell }) => shell.analyzeCommand(["popd"]);

/**
 * The analyzers for PowerShell cmdlets and cmd.exe commands. The aliases `rm`, `cp` and `mv` are analyzed as the Unix
 * programs.
 */
export const WINDOWS_COMMANDS: ProgramTable = {
  "set-content add-content clear-content": createCmdletAnalyzer(({ files }, paths) => {
    for (const path of paths) files.recordWrite(path);
  }),
  "out-file tee-object export-csv": createCmdletAnalyzer(({ files }, [path = ""]) => files.recordWrite(path)),
  "remove-item del erase rd": createCmdletAnalyzer(({ files }, paths) => {
    for (const path of paths) files.recordWrite(path, { recursive: true, removes: true, noFollow: true });
  }),
  "new-item": createCmdletAnalyzer(({ files }, paths, getParameter) => {
    const name = getParameter("name");
    for (const path of name === undefined ? paths : [`${paths[0] ?? "."}/${name}`]) {
      if (/^d/i.test(getParameter("itemtype", "type") ?? "")) files.recordDirectoryCreation(path);
      else files.recordWrite(path);
    }
  }),
  "copy-item copy xcopy": createTransferAnalyzer(false),
  "move-item move": createTransferAnalyzer(true),
  "rename-item ren": createCmdletAnalyzer(({ files }, paths, getParameter) => {
    for (const path of paths) {
      const target =
        path.slice(0, path.replaceAll("\\", "/").lastIndexOf("/") + 1) + (getParameter("newname", "next") ?? "");
      recordTransfer(files, [path], target, { removes: true, recursive: true, isTargetDirectory: false });
    }
  }),
  "get-content": createCmdletAnalyzer(({ files }, paths) => {
    for (const path of paths) files.recordRead(path);
  }),
  "invoke-webrequest iwr invoke-restmethod": analyzeInvokeWebRequest,
  "expand-archive": createCmdletAnalyzer(({ files }, _, getParameter) =>
    files.recordWritesInDirectory(getParameter("destinationpath", "next") ?? "."),
  ),
  "set-location push-location": createCmdletAnalyzer(({ shell }, paths) => shell.analyzeCommand(["pushd", ...paths])),
  "pop-location": analyzePopLocation,
};
