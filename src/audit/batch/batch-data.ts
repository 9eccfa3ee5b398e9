/** The messages and the cached results of an audit of several files. All are structured-cloneable. */
import type { TranscriptHarness } from "../../harnesses/registry.ts";
import type { SessionAudit } from "../audit-data.ts";

/** Everything that a thread needs to audit any group of a run. */
export interface BatchSettings {
  /** All files of the run. */
  files: string[];
  harness?: TranscriptHarness;
  project?: string;
  /** The form of the timelines. If it is undefined, none is recorded. */
  timeline?: "full" | "redacted";
  /** Undefined if results are not cached. */
  cache?: CacheLocation;
}

export interface CacheLocation {
  /** A directory that only the user can access. */
  directory: string;
  /** Identifies the code that computes a result. An entry with another fingerprint is a cache miss. */
  fingerprint: string;
}

/**
 * A group is the unit of work and of caching: the transcript of a session, followed by those of the subagents that
 * inherit its rules.
 */
export interface GroupTask {
  files: string[];
  /** For each file, the `copyIndexes` to apply. Where they are undefined, the thread estimates them. */
  copyIndexes: (number[] | undefined)[];
}

export interface FileResult {
  file: string;
  /** Undefined if the file could not be audited, for the reason in `error`. */
  audit?: SessionAudit;
  error?: string;
  warnings: string[];
  /** The serialized `SessionTimeline`. */
  timeline?: string;
  /** The two arguments of a `ResponseClaimer` for each response. They do not depend on `copyIndexes`. */
  responseKeys: Float64Array;
  /** The indexes of the responses that were not counted, on the assumption that an earlier file has them. */
  copyIndexes: number[];
}
