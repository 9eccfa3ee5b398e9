import type { Zone } from "../events.ts";
import type { DriftFile, DriftReport } from "../reports.ts";
import { DEFAULT_DRIFT_THRESHOLD } from "./contract.ts";
import type { Scope, ScopeDecision } from "./scope.ts";

export interface DriftState {
  taskKey: string;
  files: DriftFile[];
}

export type DriftSummary = Pick<DriftReport, "drift_score" | "threshold" | "files">;
export type DriftLimits = Pick<Scope, "taskKey" | "contract" | "threshold" | "maxFileCount">;

/** The limits for a plan in a project that has no policy and no contract. */
export const DEFAULT_DRIFT_LIMITS: DriftLimits = {
  taskKey: "",
  contract: undefined,
  threshold: DEFAULT_DRIFT_THRESHOLD,
  maxFileCount: Number.POSITIVE_INFINITY,
};

const ZONE_POINTS: Record<Zone, number> = { allowed: 0, soft: 0, outside: 5, excluded: 5, protected: 40 };
const OVER_LIMIT_POINTS = 2;

/**
 * Tracks the drift score of one session for one task. Each changed file is scored once, and a blocked write adds no
 * points.
 */
export class DriftTracker {
  #taskKey: string;
  readonly #files: Map<string, DriftFile>;
  #changedCount: number;

  constructor({ taskKey, files }: DriftState = { taskKey: "", files: [] }) {
    this.#taskKey = taskKey;
    this.#files = new Map(files.map((file) => [file.path, { ...file }]));
    this.#changedCount = files.filter((file) => file.changed).length;
  }

  /** Records a write to `path` and returns the number of points added to the drift score. */
  recordWrite(
    scope: DriftLimits,
    { path, zone, notAFile }: ScopeDecision,
    outcome: { blocked: boolean; suspected: boolean },
  ): number {
    if (notAFile) return 0;
    if (scope.taskKey !== this.#taskKey) {
      this.#taskKey = scope.taskKey;
      this.#files.clear();
      this.#changedCount = 0;
    }
    // A blocked call can include permitted writes. Only writes in a zone with nonzero `ZONE_POINTS` are counted as
    // blocked.
    if (outcome.blocked && ZONE_POINTS[zone] === 0) return 0;
    const file = this.#files.get(path) ?? { path, zone, points: 0, changed: false, blocked: 0, suspected: false };
    this.#files.set(path, file);
    if (outcome.blocked) {
      file.blocked++;
      return 0;
    }
    if (file.changed && file.zone === "allowed" && zone === "outside" && !scope.contract) {
      // The file was first changed before the current plan, which does not name it.
      Object.assign(file, { zone, points: ZONE_POINTS[zone], suspected: outcome.suspected });
      return file.points;
    }
    if (file.changed) {
      file.suspected &&= outcome.suspected;
      return 0;
    }
    const points = ZONE_POINTS[zone] + (++this.#changedCount > scope.maxFileCount ? OVER_LIMIT_POINTS : 0);
    Object.assign(file, { zone, points, changed: true, suspected: outcome.suspected });
    return points;
  }

  /** Returns the score and the files of the task of `scope`. A later write mutates the entries of `files`. */
  getSummary({ taskKey, threshold }: DriftLimits): DriftSummary {
    const files = taskKey === this.#taskKey ? [...this.#files.values()] : [];
    return { drift_score: files.reduce((sum, file) => sum + file.points, 0), threshold, files };
  }

  createReport(scope: DriftLimits, hasPlan = false): DriftReport {
    const { drift_score: score, files: trackedFiles } = this.getSummary(scope);
    const files = trackedFiles.map((file) => ({ ...file }));
    return {
      source: scope.contract ? "contract" : hasPlan ? "plan" : "policy",
      task: scope.contract?.taskId,
      drift_score: score,
      threshold: scope.threshold,
      over_threshold: score > scope.threshold,
      files,
      out_of_scope: files.filter((file) => file.changed && ZONE_POINTS[file.zone] > 0).map((file) => file.path),
      blocked: files.reduce((sum, file) => sum + file.blocked, 0),
    };
  }

  toJSON(): DriftState {
    return { taskKey: this.#taskKey, files: Array.from(this.#files.values(), (file) => ({ ...file })) };
  }
}
