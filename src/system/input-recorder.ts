/**
 * Records what a computation reads from outside the process, so that its result can be reused for as long as those
 * inputs are unchanged. The calls are intercepted, because a list of inputs that is kept by hand becomes incomplete.
 * The computation must use the synchronous functions of `node:fs`, and must not reuse the I/O of an earlier one.
 */
import type { SpawnSyncReturns } from "node:child_process";
import type { Stats } from "node:fs";
import { hashToHex64 } from "../util/hashes.ts";
import { hasRecentTimestamp } from "./file-signature.ts";

/** `value` is what `probe` returned for `target`. */
export type RecordedInput = [probe: keyof typeof PROBES, target: string, value: string];

const fs = process.getBuiltinModule("node:fs");
const STAT_OPTIONS = { throwIfNoEntry: false, bigint: false } as const;

const PROBES = {
  exists: (path: string) => String(fs.existsSync(path)),
  type: (path: string) => formatType(fs.statSync(path, STAT_OPTIONS)),
  linkType: (path: string) => formatType(fs.lstatSync(path, STAT_OPTIONS)),
  signature: (path: string) => formatSignature(fs.statSync(path, STAT_OPTIONS)),
  linkSignature: (path: string) => formatSignature(fs.lstatSync(path, STAT_OPTIONS)),
  linkTarget: (path: string) => hashToHex64(fs.readlinkSync(path)),
  realPath: (path: string) => hashToHex64(fs.realpathSync.native(path)),
  entries(path: string) {
    const entries = fs.readdirSync(path, { withFileTypes: true });
    return hashToHex64(entries.map((entry) => `${entry.name}/${entry.isFile()}${entry.isDirectory()}`).join());
  },
  variable: (name: string) => hashToHex64(JSON.stringify([process.env[name]])),
  workingDirectory: () => hashToHex64(process.cwd()),
  command(argumentsJson: string) {
    const { spawnSync } = process.getBuiltinModule("node:child_process");
    return formatOutput(Reflect.apply(spawnSync, undefined, JSON.parse(argumentsJson)));
  },
};

/** The probe for each function of `node:fs` that takes a path. A call of any other such function is unrecordable. */
const PROBES_BY_FUNCTION: Record<string, RecordedInput[0]> = {
  existsSync: "exists",
  statSync: "type",
  lstatSync: "linkType",
  openSync: "signature",
  readFileSync: "signature",
  readlinkSync: "linkTarget",
  realpathSync: "realPath",
  readdirSync: "entries",
};
/** These errors follow from the state that the probes describe. Any other one, such as `EMFILE`, can be transient. */
const REPEATABLE_ERROR_CODES = new Set(["ENOENT", "ENOTDIR", "EISDIR", "EINVAL", "ENAMETOOLONG", "ELOOP"]);

const formatType = (stats: Stats | undefined): string => String(stats && stats.mode & fs.constants.S_IFMT);
const formatOutput = ({ status, stdout }: SpawnSyncReturns<unknown>): string => hashToHex64(`${status} ${stdout}`);

/** The times of a directory change with its entries, which have their own probe. */
function formatSignature(stats: Stats | undefined): string {
  if (!stats || stats.isDirectory()) return `${stats?.ino}`;
  const { ino, size, mtimeMs, ctimeMs } = stats;
  const isRecent = hasRecentTimestamp(mtimeMs, ctimeMs);
  if (recording && (isRecent || !(stats.isFile() || stats.isSymbolicLink()))) recording.isComplete = false;
  return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
}

function runProbe(probe: RecordedInput[0], target: string): string {
  try {
    return PROBES[probe](target);
  } catch (error) {
    return `${(error as NodeJS.ErrnoException).code}`;
  }
}

/** Returns a function that checks whether inputs still have their recorded values. It probes each input once. */
export function createInputValidator(): (inputs: readonly RecordedInput[]) => boolean {
  const valuesByKey = new Map<string, string>();
  return (inputs) =>
    inputs.every(
      ([probe, target, value]) =>
        valuesByKey.getOrInsertComputed(`${probe} ${target}`, () => runProbe(probe, target)) === value,
    );
}

let recording: { inputs: Map<string, RecordedInput>; isComplete: boolean } | undefined;
/** True during an intercepted call or a probe, whose nested calls are not inputs of their own. */
let isSuspended = false;
let isInstalled = false;

/**
 * Runs `callback`, and returns its result and its inputs. `inputs` is undefined if a change to one of them might go
 * undetected. Only one call can be in progress on a thread.
 */
export async function recordInputs<Result>(
  callback: () => Promise<Result>,
): Promise<{ result: Result; inputs: RecordedInput[] | undefined }> {
  installInterceptors();
  const { env } = process;
  process.env = new Proxy(env, {
    get(_, name) {
      if (typeof name === "string" && !isSuspended) recordInput("variable", name);
      return Reflect.get(env, name);
    },
  });
  recording = { inputs: new Map(), isComplete: true };
  try {
    const result = await callback();
    return { result, inputs: recording.isComplete ? [...recording.inputs.values()] : undefined };
  } finally {
    recording = undefined;
    process.env = env;
  }
}

function recordInput(probe: RecordedInput[0], target: string, getValue = () => runProbe(probe, target)): void {
  recording?.inputs.getOrInsertComputed(`${probe} ${target}`, () => [probe, target, runSuspended(getValue)]);
}

function runSuspended<Result>(callback: () => Result): Result {
  const wasSuspended = isSuspended;
  isSuspended = true;
  try {
    return callback();
  } finally {
    isSuspended = wasSuspended;
  }
}

/** Replaces the function `owner[name]` with one that delegates to `handleCall` during a recording. */
function interceptFunction(
  owner: object,
  name: string,
  handleCall: (args: unknown[], callOriginal: () => unknown) => unknown,
): void {
  const original = Reflect.get(owner, name);
  const wrapper = (...args: unknown[]): unknown =>
    recording && !isSuspended ? runSuspended(() => handleCall(args, () => original(...args))) : original(...args);
  Reflect.set(owner, name, Object.assign(wrapper, original));
}

function installInterceptors(): void {
  if (isInstalled) return;
  isInstalled = true;
  interceptFunction(fs.realpathSync, "native", (args, call) => recordFileCall("realPath", args[0], call));
  for (const name of Object.keys(fs).filter((name) => name.endsWith("Sync")))
    interceptFunction(fs, name, (args, call) => recordFileCall(PROBES_BY_FUNCTION[name], args[0], call));
  interceptFunction(process, "cwd", (_, callOriginal) => {
    recordInput("workingDirectory", "");
    return callOriginal();
  });
  interceptFunction(process.getBuiltinModule("node:child_process"), "spawnSync", (args, callOriginal) => {
    const output = callOriginal() as SpawnSyncReturns<unknown>;
    recordInput("command", JSON.stringify(args), () => formatOutput(output));
    return output;
  });
  process.getBuiltinModule("node:module").syncBuiltinESMExports();
}

function recordFileCall(probe: RecordedInput[0] | undefined, path: unknown, callOriginal: () => unknown): unknown {
  // A file descriptor was recorded when it was opened.
  if (!recording || typeof path === "number") return callOriginal();
  if (probe && typeof path === "string") recordInput(probe, path);
  else recording.isComplete = false;
  try {
    const result = callOriginal();
    if (!result || (probe !== "type" && probe !== "linkType")) return result;
    // Most callers need only the type of a file, so an edit of that file does not change their result.
    return new Proxy(result as Stats, {
      get(stats, key) {
        if (typeof key === "string" && !/^(?:is|_|mode$)/.test(key))
          recordInput(probe === "type" ? "signature" : "linkSignature", String(path), () => formatSignature(stats));
        return Reflect.get(stats, key);
      },
    });
  } catch (error) {
    const { code = "", errno } = error as NodeJS.ErrnoException;
    if (errno !== undefined && !REPEATABLE_ERROR_CODES.has(code)) recording.isComplete = false;
    throw error;
  }
}
