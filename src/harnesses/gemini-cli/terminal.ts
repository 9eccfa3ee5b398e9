import { readFileSync, readlinkSync } from "node:fs";
import { runIgnoringErrors } from "../../util/try.ts";

/** The launcher and up to two shells are between a hook process and its harness in the process tree. */
const MAX_ANCESTOR_DEPTH = 4;

/**
 * Whether the Gemini CLI ancestor of `hookPid` is interactive. Payloads do not contain this information, and an "ask"
 * decision terminates a headless run, so this returns false if `/proc` is unavailable.
 */
export function isInteractiveSession(hookPid: number, env: NodeJS.ProcessEnv): boolean {
  if (env.CI === "true" || env.GITHUB_ACTIONS === "true") return false;
  const hasInteractiveAncestor = (pid: number, depth: number): boolean => {
    const [, ...args] = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
    if (args.some((arg) => /(?:^|\/)gemini(?:\.js)?$/.test(arg) && !arg.includes(" "))) {
      const isAttachedToTty = [0, 1].every((descriptor) =>
        /^\/dev\/(?:pts|tty)/.test(readlinkSync(`/proc/${pid}/fd/${descriptor}`)),
      );
      return isAttachedToTty && !args.some((arg) => /^(?:-p|--prompt(?:=|$))/.test(arg));
    }
    const parentPid = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
    return depth < MAX_ANCESTOR_DEPTH && hasInteractiveAncestor(parentPid, depth + 1);
  };
  return runIgnoringErrors(() => hasInteractiveAncestor(hookPid, 0)) ?? false;
}
