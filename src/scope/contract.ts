/** The scope of the current task, as stored in `.constraintguard/contract.json`. */
export interface Contract {
  version?: 1;
  taskId?: string;
  /**
   * The glob patterns that the task may write. If the list is empty or absent, only the excluded and protected paths
   * are restricted.
   */
  allowedPaths?: string[];
  softAllowedPaths?: string[];
  excludedPaths?: string[];
  protectedPaths?: string[];
  maxFilesChanged?: number;
  /** The creation time, in epoch milliseconds or as an ISO 8601 date. */
  generatedAt?: number | string;
  generatedBy?: string;
  inferred?: boolean;
  branch?: string;
  reasons?: Record<string, string>;
}

export const DEFAULT_MAX_FILE_COUNT = 20;
export const DEFAULT_DRIFT_THRESHOLD = 30;
/** The value in `Contract.reasons` for a path that the user passed to `--files`. It is part of the stored format. */
export const NAMED_PATH_REASON = "named";
const MIN_EPOCH_SECONDS = 1e9;
const MAX_EPOCH_SECONDS = 1e10;

/** Returns true if the boundary of `contract` comes from a task text or from history, and the user named no path. */
export function hasInferredBoundary({ inferred, reasons = {} }: Contract): boolean {
  return inferred === true && !Object.values(reasons).includes(NAMED_PATH_REASON);
}

/** Returns `generatedAt` in epoch milliseconds, or undefined if it is missing or invalid. */
export function getContractTimestamp({ generatedAt }: Contract): number | undefined {
  const timestamp = typeof generatedAt === "string" ? Number(generatedAt) || Date.parse(generatedAt) : generatedAt;
  // Convert epoch seconds to milliseconds. Otherwise the date would be in 1970, and the contract would apply to every
  // past session.
  return timestamp
    ? timestamp < MAX_EPOCH_SECONDS && timestamp >= MIN_EPOCH_SECONDS
      ? timestamp * 1000
      : timestamp
    : undefined;
}
