import type { RuleEntry } from "./rule-entries.ts";

/** Identifies a snapshot. `writer` distinguishes snapshots that two replicas derived from the same one. */
export interface Revision {
  number: number;
  writer: string;
}

/** Relates the copy of a conversation in this process to the one in the store. */
export interface ReplicaState {
  /** The snapshot from which the local copy is derived. */
  revision?: Revision;
  /** The number of operator turns that the store has received. The default is 0. */
  savedTurnCount?: number;
  /** The entries that the local rule store reflects, apart from changes that are not recorded yet. */
  entries: RuleEntry[];
}

/** Returns true if another replica has written `stored` since the local copy was derived from `local`. */
export function isForeignRevision(stored: Revision, local: Revision | undefined): boolean {
  return !local || stored.number > local.number || (stored.number === local.number && stored.writer !== local.writer);
}
