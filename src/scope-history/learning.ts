import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { Project } from "../project/project.ts";
import { SECRET_FILE_PATTERNS } from "../scope/inference/secrets.ts";
import { inferTaskType, type TaskType } from "../scope/inference/task-type.ts";
import { ZoneClassifier } from "../scope/zones.ts";
import { writeFileAtomic } from "../system/files.ts";
import { readDaySummaries, readVersionedJson } from "./log.ts";
import { LOG_VERSION } from "./record.ts";

export interface LearnedPath {
  path: string;
  /** The task type for which `path` was learned, or "any" for all types. */
  type: TaskType | "any";
  weight: number;
  /** The number of tasks that needed `path`. */
  tasks: number;
  /** True if `weight` has reached the threshold at which new contracts include `path`. */
  active: boolean;
}

/**
 * The content of forgotten.json: the times at which the user reset learned paths. A record without `path` applies to
 * all paths.
 */
interface ResetRecords {
  version: typeof LOG_VERSION;
  forgotten: { path?: string; ts: string }[];
}

const WEIGHT_PER_TASK = 0.3;
const WEIGHT_DECAY = 0.9;
const MIN_WEIGHT = 0.1;
/**
 * The minimum `weight` of an active learned path. Two recent tasks of one type reach `oneType`, and three recent tasks
 * of any types reach `any`.
 */
const ACTIVATION_THRESHOLDS = { oneType: 0.5, any: 0.7 };

/**
 * Returns the paths that previous tasks needed outside their allowed paths, by descending weight. The result is
 * recomputed from the log on every call and never stored, so a task cannot be counted twice.
 */
export function getLearnedPaths(logDirectory: string, project: Project): LearnedPath[] {
  const resetTimes = new Map(readResetRecords(logDirectory).map(({ path, ts: timestamp }) => [path, timestamp]));
  const isAfterReset = (path: string | undefined, timestamp: string): boolean =>
    timestamp > (resetTimes.get(path) ?? "");
  const pathsByTask = new Map<string, Set<string>>();
  for (const { task, needed } of readDaySummaries(logDirectory).flatMap((day) => day.tasks)) {
    const paths = pathsByTask.getOrInsertComputed(task, () => new Set());
    for (const { file, last } of needed) if (isAfterReset(file, last) && isAfterReset(undefined, last)) paths.add(file);
  }

  const learned = new Map<string, LearnedPath>();
  const newerTaskCounts = new Map<LearnedPath["type"], number>();
  for (const [task, paths] of [...pathsByTask].reverse()) {
    for (const type of [inferTaskType(task), "any"] as const) {
      const age = newerTaskCounts.get(type) ?? 0;
      newerTaskCounts.set(type, age + 1);
      for (const path of paths) {
        const entry = learned.getOrInsert(`${type} ${path}`, { path, type, weight: 0, tasks: 0, active: false });
        entry.weight = Math.min(1, entry.weight + WEIGHT_PER_TASK * WEIGHT_DECAY ** age);
        entry.tasks++;
        entry.active = entry.weight >= (type === "any" ? ACTIVATION_THRESHOLDS.any : ACTIVATION_THRESHOLDS.oneType);
      }
    }
  }
  const isAllowedPath = createAllowedPathPredicate(project);
  return [...learned.values()]
    .filter(
      ({ path, type, weight, active }) => weight >= MIN_WEIGHT && (active || type !== "any") && isAllowedPath(path),
    )
    .map((entry) => ({ ...entry, weight: Math.round(entry.weight * 100) / 100 }))
    .sort((a, b) => b.weight - a.weight);
}

/** Records that earlier log entries no longer count toward learning `paths`, or toward any path if `paths` is empty. */
export function resetLearnedPaths(logDirectory: string, paths: readonly string[]): void {
  const timestamp = new Date().toISOString();
  const newRecords = paths.length > 0 ? paths.map((path) => ({ path, ts: timestamp })) : [{ ts: timestamp }];
  const retainedRecords =
    paths.length > 0 ? readResetRecords(logDirectory).filter(({ path }) => !paths.includes(path ?? "")) : [];
  const content: ResetRecords = { version: LOG_VERSION, forgotten: [...retainedRecords, ...newRecords] };
  writeFileAtomic(join(logDirectory, "forgotten.json"), JSON.stringify(content), 0o600);
}

function readResetRecords(logDirectory: string): ResetRecords["forgotten"] {
  const file = join(logDirectory, "forgotten.json");
  return existsSync(file) ? readVersionedJson<ResetRecords>(file, ["forgotten"]).forgotten : [];
}

/**
 * Returns a predicate that rejects protected, excluded and secret paths. A logged path may have become protected since,
 * or be a secret file that its contract did not protect.
 */
function createAllowedPathPredicate({ workspace, contract, policy }: Project): (path: string) => boolean {
  const protectedPaths = [...SECRET_FILE_PATTERNS, ...(contract?.protectedPaths ?? [])];
  const zones = new ZoneClassifier({ protectedPaths, excludedPaths: contract?.excludedPaths }, policy.scope, workspace);
  return (path) => !isAbsolute(path) && zones.classifyPath(`${workspace.root}/${path}`)?.zone === "allowed";
}
