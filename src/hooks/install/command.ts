import { existsSync } from "node:fs";
import { join } from "node:path";
import type { InstallLocation } from "../../harnesses/installer.ts";
import { findHookHarness, HOOK_HARNESSES } from "../../harnesses/registry.ts";
import { CONTRACT_FILES, POLICY_FILE } from "../../project/project-root.ts";
import { getUserDirectories } from "../../system/user-directories.ts";
import { hashToHex64 } from "../../util/hashes.ts";
import { buildLookupScript, buildMissingPackageScript, buildRunScript, PERL_PATH } from "./portable-command.ts";

/** A process that handles one hook exits before garbage collection or compilation to machine code can pay off. */
const STANDALONE_NODE_FLAGS = "--min-semi-space-size=8 --no-sparkplug --regexp-tier-up-ticks=100";

/** The environment variables through which the harnesses pass the project root to a hook. */
export const PROJECT_ROOT_VARIABLES: readonly string[] = [
  ...new Set(HOOK_HARNESSES.flatMap(({ hookProtocol }) => hookProtocol.projectRootVariable ?? [])),
];

/**
 * Returns the directory that contains the daemon's socket and the V8 code cache. It is unique to `distDirectory`.
 * Installed hook commands contain this path, so the name `resident` must not change.
 */
export function getDaemonDirectory(distDirectory: string, env: NodeJS.ProcessEnv): string {
  return join(getUserDirectories(env).state, "resident", hashToHex64(distDirectory));
}

/**
 * Returns the shell command of a hook. It uses absolute paths, so it needs neither `PATH` nor the network. If Node.js or
 * the package has moved, it uses the `node` or `cg` that it finds. If there is none, it blocks only if `isBlocking` is
 * true and the project has a policy or contract.
 */
export function buildHookCommand(
  distDirectory: string,
  harnessName: string,
  isBlocking: boolean,
  { env, isUserLevel }: Pick<InstallLocation, "env" | "isUserLevel">,
): string {
  const daemonDirectory = getDaemonDirectory(distDirectory, env);
  if (process.platform === "win32") {
    // This is the only syntax that Git Bash, PowerShell and cmd all accept.
    return `node ${STANDALONE_NODE_FLAGS} "${join(distDirectory, "hook.cjs")}" ${harnessName} "${daemonDirectory}"`.replaceAll(
      "\\",
      "/",
    );
  }
  const nodePath = quoteShellArgument(process.execPath);
  const hasPerl = existsSync(PERL_PATH) && (process.platform === "linux" || process.platform === "darwin");
  const scriptPath = quoteShellArgument(join(distDirectory, hasPerl ? "hook.pl" : "hook.cjs"));
  const program = hasPerl
    ? `${PERL_PATH} ${scriptPath} ${nodePath}`
    : `/bin/sh -c 'test -x "$0" && exec "$0" "$@"; exec node "$@"' ${nodePath} ${STANDALONE_NODE_FLAGS} ${scriptPath}`;
  // Another copy is tried only if the script is missing, because a script that ran has consumed the payload.
  const retryScript = `test -e "$0" || { ${buildLookupScript(harnessName, isUserLevel)}; test "$cg" && { ${buildRunScript(harnessName)}; } && exit; }`;
  // A harness may run hooks in the user's login shell, such as fish, so the POSIX syntax needs an explicit `/bin/sh`.
  const fallback = `/bin/sh -c '${retryScript}; ${buildFailureScript(harnessName, isBlocking, PROJECT_ROOT_VARIABLES)}' ${scriptPath}`;
  return `test -e ${scriptPath} && ${program} ${harnessName} ${quoteShellArgument(daemonDirectory)} || ${fallback}`;
}

/** Returns a machine-independent hook command. Without `cg` it exits with status 0, so that it blocks no call. */
export function buildPortableCommand(
  harnessName: string,
  eventName: string,
  isBlocking: boolean,
  isUserLevel: boolean,
): string {
  const { script: missingPackageScript, output } = buildMissingPackageScript(harnessName, eventName);
  const rootVariable = findHookHarness(harnessName)?.hookProtocol.projectRootVariable;
  const script = [
    buildLookupScript(harnessName, isUserLevel),
    `test "$cg" || { ${missingPackageScript}; exit 0; }`,
    `${buildRunScript(harnessName)} && exit`,
    buildFailureScript(harnessName, isBlocking, rootVariable ? [rootVariable] : []),
  ].join("; ");
  return `/bin/sh -c '${script}' constraintguard${output ? ` ${quoteShellArgument(output)}` : ""}`;
}

/** Returns shell code that exits with status 2, which blocks a call, if `isBlocking` and the project has a policy or contract. */
function buildFailureScript(harnessName: string, isBlocking: boolean, rootVariables: readonly string[]): string {
  if (!isBlocking) return "exit 0";
  const projectRoot = rootVariables.reduceRight((fallback, variable) => `\${${variable}:-${fallback}}`, ".");
  const fileTest = [POLICY_FILE, ...CONTRACT_FILES].map((name) => `-e ${name}`).join(" -o ");
  const reason = `ConstraintGuard could not run. Ask the user to run: cg install ${harnessName}`;
  return `cd "${projectRoot}"; test ${fileTest} || exit 0; echo ${reason} >&2; exit 2`;
}

function quoteShellArgument(argument: string): string {
  return `'${argument.replaceAll("'", `'\\''`)}'`;
}
