import { hash } from "node:crypto";
import { ConstraintGuardError } from "../../errors.ts";
import { reportInternalError } from "../../telemetry/internal-errors.ts";
import type { SavedConversation } from "../conversation.ts";
import type { Revision } from "./replica-state.ts";
import { isEntryList, type RuleEntry } from "./rule-entries.ts";
import { createInvalidValueError, isLogPrefix, type LogPrefix } from "./rule-log.ts";
import type { StoreClient } from "./store-client.ts";

/**
 * The latest state of a conversation. Any replica may overwrite it at any time: the log has every rule, and `log` says
 * how much of it the snapshot includes. The property names are part of the stored format.
 */
export interface Snapshot {
  version: 1;
  revision: Revision;
  conversation: SavedConversation;
  log: LogPrefix;
  /** The entries that the writer was about to append to the log. */
  pendingEntries: RuleEntry[];
}

const MAX_READABLE_ID_LENGTH = 64;

/**
 * Returns the key of the snapshot, which is also the prefix of the log's keys. The hash keeps IDs distinct in a store
 * that ignores letter case, or limits the length or characters of a key.
 */
export function getConversationKey(id: string): string {
  const readableId = id.slice(0, MAX_READABLE_ID_LENGTH).replace(/[^\w-]/g, "_");
  return `constraintguard:${readableId}:${hash("sha256", JSON.stringify(id)).slice(0, 32)}`;
}

/** Returns the snapshot at `key`. An invalid one is reported and treated as absent, since the log can rebuild it. */
export async function readSnapshot(client: StoreClient, key: string): Promise<Snapshot | undefined> {
  const snapshot = (await client.get(key)) as Snapshot | null | undefined;
  if (snapshot === undefined) return undefined;
  if (typeof snapshot?.version === "number" && snapshot.version > 1 && snapshot.revision) {
    const message = `the stored conversation has version ${snapshot.version}, expected 1; upgrade constraintguard`;
    throw new ConstraintGuardError("invalid_input", message);
  }
  const isValid =
    snapshot?.version === 1 &&
    Number.isSafeInteger(snapshot.revision?.number) &&
    !!snapshot.conversation &&
    isLogPrefix(snapshot.log) &&
    isEntryList(snapshot.pendingEntries);
  if (isValid) return snapshot;
  reportInternalError("store_load", createInvalidValueError(key));
  return undefined;
}
