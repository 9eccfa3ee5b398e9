import type { LineRange, ToolCall } from "../events.ts";
import { toJsonObject } from "../util/json-fields.ts";
import type { CallEffects } from "./types.ts";

/**
 * `query` returns data and changes nothing. `poll` waits for or observes state that changes independently of the agent.
 * `checkout` may replace any file of the working tree. `action` is any other call, which may change
 * what later calls return.
 */
export type CallPurpose = "query" | "poll" | "checkout" | "action";

/** How a call selects the lines that it returns. The property names are part of the stored format. */
export interface ReadSelection {
  range?: LineRange;
  /** True if the result may contain other text than one range of one file. */
  isCompound?: true;
}

/** What a call does, as its assessment stores it. Stored assessments may lack the optional properties. */
export interface CallAccess {
  /** The project-relative paths of the files that the call reads. */
  reads: string[];
  writes: boolean;
  /** True if the call may write to paths that static analysis cannot determine. */
  opaque: boolean;
  runsCommands: boolean;
  writtenPaths?: string[];
  /** The absolute directories that the call changes to, and those of the writes that `writtenPaths` omits. */
  directories?: string[];
  startsBackgroundJob?: true;
  purpose?: CallPurpose;
  selection?: ReadSelection;
}

type Command = CallEffects["commands"][number];

const toSet = (words: string): Set<string> => new Set(words.split(/\s+/));

const SILENT_PROGRAMS = toSet("cd pushd popd set export bash sh zsh");
const QUERY_PROGRAMS = SILENT_PROGRAMS.union(
  toSet(`cat head tail less more bat batcat nl tac sed awk grep egrep rg ag find fd ls tree wc sort uniq cut tr jq echo
    printf pwd file diff true xargs get-content`),
);
const GIT_QUERY_COMMANDS = toSet("diff log show status blame grep ls-files");
const CHECKOUT_COMMANDS = toSet("checkout switch pull merge rebase reset restore stash cherry-pick revert apply am");
const POLL_PROGRAMS =
  toSet(`sleep wait watch start-sleep curl wget gh glab kubectl docker podman aws gcloud az ps pgrep lsof
  ss netstat systemctl journalctl tmux date ssh ping nc dig nslookup http psql mysql mariadb sqlite3 sqlcmd mongosh
  redis-cli bq squeue sacct qstat nvidia-smi top free df uptime dmesg`);
/** A subcommand of any program other than `git` that reports the state of a service or a job. */
const POLL_SUBCOMMANDS = toSet("status logs ps health wait watch");
const MAX_SUBCOMMAND_DEPTH = 2;
const QUERY_WORDS = toSet("read view get list ls search find grep glob lookup fetch query describe retrieve");
const POLL_WORDS = toSet(`status state progress health poll wait sleep watch monitor check output log logs job run
  snapshot screenshot console messages`);
/** Matches the files to which a running process writes. */
const PROCESS_OUTPUT_PATH =
  /\.(?:log|out|output|pid)$|^\/(?:proc|sys|var\/log)\/|(?:^|\/)(?:status|progress)(?:\.json|\.txt)?$/;
const LAST_LINE_NUMBER = Number.MAX_SAFE_INTEGER;

export function classifyPurpose(call: ToolCall, { commands, reads, writes }: CallEffects): CallPurpose {
  if (commands.some(isCheckoutCommand)) return "checkout";
  if (writes.length > 0) return "action";
  if (commands.some(isPollCommand)) return "poll";
  if (reads.some((path) => PROCESS_OUTPUT_PATH.test(path))) return "poll";
  if (commands.length > 0) return commands.every(isQueryCommand) ? "query" : "action";
  if (reads.length > 0) return "query";
  const words = (call.name.split("__").at(-1) ?? "").split(/(?<=[a-z])(?=[A-Z])|[\W_]+/);
  if (words.some((word) => POLL_WORDS.has(word.toLowerCase()))) return "poll";
  return words.some((word) => QUERY_WORDS.has(word.toLowerCase())) ? "query" : "action";
}

function isCheckoutCommand({ program, args }: Command): boolean {
  return (program === "git" || program === "gh") && args.some((arg) => CHECKOUT_COMMANDS.has(arg));
}

function isPollCommand({ program, args }: Command): boolean {
  if (POLL_PROGRAMS.has(program)) return true;
  if (program === "git" || QUERY_PROGRAMS.has(program)) return false;
  return args.slice(0, MAX_SUBCOMMAND_DEPTH).some((arg) => POLL_SUBCOMMANDS.has(arg));
}

function isQueryCommand({ program, args }: Command): boolean {
  return program === "git" ? GIT_QUERY_COMMANDS.has(args[0] ?? "") : QUERY_PROGRAMS.has(program);
}

/** Returns the lines that a file read requests. `range` is undefined if the arguments do not determine it. */
export function getReadSelection({ input }: ToolCall, { commands, reads }: CallEffects): ReadSelection {
  if (reads.length > 1) return { isCompound: true };
  if (commands.length === 0) return { range: getArgumentRange(toJsonObject(input)) };
  const [first, ...others] = commands.filter(({ program }) => !SILENT_PROGRAMS.has(program));
  if (!first || others.length === 0) return { range: first && getCommandRange(first) };
  const fileName = reads[0]?.slice(reads[0].lastIndexOf("/") + 1) ?? "";
  const isPipeline = others.every(
    ({ program, args }) => /^(?:head|tail|sed|nl|cat)$/.test(program) && !args.some((arg) => arg.endsWith(fileName)),
  );
  return isPipeline ? {} : { isCompound: true };
}

/** `offset` is 0-based in some tools and 1-based in others, so the range covers both. */
function getArgumentRange({ offset, limit, start_line, end_line }: Record<string, unknown>): LineRange | undefined {
  if (typeof start_line === "number") return [start_line, typeof end_line === "number" ? end_line : LAST_LINE_NUMBER];
  if (typeof limit !== "number") return undefined;
  const start = typeof offset === "number" ? offset : 0;
  return start < 0 ? undefined : [start, start + limit];
}

function getCommandRange({ program, args }: Command): LineRange | undefined {
  const argumentText = args.join(" ");
  const headMatch = program === "head" && /^(?:-n ?|--lines[= ]|-)(\d+) /.exec(argumentText);
  if (headMatch) return [1, Number(headMatch[1])];
  const sedMatch = program === "sed" && /^-n (\d+),(\d+|\$)p [^-]/.exec(argumentText);
  return sedMatch ? [Number(sedMatch[1]), Number(sedMatch[2]) || LAST_LINE_NUMBER] : undefined;
}
