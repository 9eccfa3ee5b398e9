/** Builds the shell code that finds the package when a hook runs, so that it contains no path of one machine. */
import { findHookHarness } from "../../harnesses/registry.ts";

export const PERL_PATH = "/usr/bin/perl";
const DIST_PATH = "constraintguard/dist";
const PROJECT_EXECUTABLE = "node_modules/.bin/cg";

/**
 * Returns shell code that sets `$cg` to the project's `cg`, else to the one on `PATH`, else to an empty string. A
 * user-level hook runs in untrusted repositories too, so it never uses the project's.
 */
export function buildLookupScript(harnessName: string, isUserLevel: boolean): string {
  const pathLookup = "cg=$(command -v cg)";
  if (isUserLevel) return pathLookup;
  const rootVariable = findHookHarness(harnessName)?.hookProtocol.projectRootVariable;
  const isSearchComplete = `test -x "$cg/${PROJECT_EXECUTABLE}" -o -e "$cg/.git" -o "$cg" -ef "$cg/.." -o ! -d "$cg"`;
  const rootLookup = rootVariable ? `cg=\${${rootVariable}:-.}` : `cg=.; until ${isSearchComplete}; do cg=$cg/..; done`;
  return `${rootLookup}; cg=$cg/${PROJECT_EXECUTABLE}; test -x "$cg" || ${pathLookup}`;
}

/** Returns shell code that runs the hook with `$cg`. It uses the daemon's launcher if that is beside `cg.cjs`. */
export function buildRunScript(harnessName: string): string {
  // The usual locations need no `readlink` process. The first also works if `$cg` is a script, as pnpm installs it.
  const launcherLookup = [
    `pl=\${cg%/.bin/cg}/${DIST_PATH}`,
    `test -d "$pl" || { pl=\${cg%/bin/cg}/lib/node_modules/${DIST_PATH}`,
    `test "$pl/cg.cjs" -ef "$cg" || { pl=$(readlink -f "$cg" 2>/dev/null); pl=\${pl%/cg.cjs}; }; }`,
    "pl=$pl/hook.pl",
  ].join("; ");
  const launcherCall = `${PERL_PATH} "$pl" node ${harnessName}`;
  return `${launcherLookup}; if test -f "$pl" -a -x ${PERL_PATH}; then ${launcherCall}; else "$cg" hook --harness ${harnessName}; fi`;
}

/**
 * Returns shell code for a machine without `cg`, and the argument `$1` that it prints. Only the start of a session
 * prints the notice, and a start after a compaction does not repeat it.
 */
export function buildMissingPackageScript(harnessName: string, eventName: string): { script: string; output?: string } {
  const protocol = findHookHarness(harnessName)?.hookProtocol;
  if (!protocol || !/^session_?start$/i.test(eventName)) return { script: "cat >/dev/null" };
  const notice = "ConstraintGuard is not installed (no cg command was found), so this session runs without its hooks.";
  const output = protocol.serializeResponse({ hook_event_name: eventName }, { notices: [notice] });
  return {
    script: 'grep -q "source.: *.compact" || echo "$1"',
    output: typeof output === "string" ? output : JSON.stringify(output),
  };
}
