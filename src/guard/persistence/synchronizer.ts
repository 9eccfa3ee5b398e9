import { randomUUID } from "node:crypto";
import { ConstraintGuardError } from "../../errors.ts";
import { reportInternalError } from "../../telemetry/internal-errors.ts";
import type { Conversation, SavedConversation } from "../conversation.ts";
import { runAndReportErrors } from "../error-handling.ts";
import { raceWithTimeout } from "../timeout.ts";
import { rebaseTurns } from "./rebase-turns.ts";
import { isForeignRevision } from "./replica-state.ts";
import { applyEntries, findNewerEntries, mergeEntries, type RuleEntry, recordChanges } from "./rule-entries.ts";
import { EMPTY_LOG, RuleLog } from "./rule-log.ts";
import { SaveQueue } from "./save-queue.ts";
import { getConversationKey, readSnapshot, type Snapshot } from "./snapshot.ts";
import { type GuardStore, StoreClient } from "./store-client.ts";

/** The conversations that this process has in memory. */
export interface LocalConversations {
  findConversation(id: string): Conversation | undefined;
  getOrCreateConversation(id: string): Conversation;
  /** Replaces the conversation `id` with one built from `saved`. Throws if `saved` is invalid. */
  replaceConversation(id: string, saved: SavedConversation): Conversation;
  /** Called when the store has all of the state that the conversation `id` had at the start of a save. */
  handleSaved(id: string): void;
}

/** A store operation is abandoned after this multiple of `storeTimeoutMs`. No run waits for that long. */
const OPERATION_TIMEOUT_FACTOR = 10;
/** The longest wait of a run for its save, and for the first response of a store whose last load timed out. */
const SHORT_WAIT_MS = 50;

/** Loads conversations from a `GuardStore`, and saves them to it. Its methods never throw or reject. */
export class Synchronizer {
  readonly saveQueue = new SaveQueue((id, markRead) => this.#saveConversation(id, markRead));
  /** True from a load that timed out until a store read returns within `#timeoutMs`. */
  #isUnresponsive = false;
  #timelyResponseCount = 0;
  /** It is created at first use, because workerd does not allow random values at module scope. */
  #writerId: string | undefined;
  readonly #client: StoreClient;
  readonly #timeoutMs: number;
  readonly #local: LocalConversations;

  constructor(store: GuardStore, timeoutMs: number, local: LocalConversations) {
    this.#client = new StoreClient(store, Math.min(timeoutMs * OPERATION_TIMEOUT_FACTOR, 2 ** 31 - 1));
    this.#timeoutMs = timeoutMs;
    this.#local = local;
  }

  /** Merges the stored state into the local conversation `id`. A load that times out still merges when it arrives. */
  async loadConversation(id: string): Promise<void> {
    let hasTimedOut = false;
    const responseCount = this.#timelyResponseCount;
    const load = this.#readAndMerge(id).catch((error) => hasTimedOut || reportInternalError("store_load", error));
    const shortWaitMs = Math.min(SHORT_WAIT_MS, this.#timeoutMs);
    if (this.#isUnresponsive && (await raceWithTimeout(load, shortWaitMs))) return;
    if (!this.#isUnresponsive && (await raceWithTimeout(load, this.#timeoutMs))) return;
    hasTimedOut = true;
    // A store that returned the snapshot within the timeout counts as responsive, even if reading its log timed out.
    this.#isUnresponsive = this.#timelyResponseCount === responseCount;
    const message = `the store did not return a conversation within storeTimeoutMs (${this.#timeoutMs})`;
    reportInternalError("store_load", new ConstraintGuardError("limit", message));
  }

  /** Waits briefly for a running save, so that with a healthy store the next turn sees it on any replica. */
  async waitForSave(id: string): Promise<void> {
    const save = this.saveQueue.getRunningSave(id);
    if (save && !this.#isUnresponsive) await raceWithTimeout(save, Math.min(SHORT_WAIT_MS, this.#timeoutMs));
  }

  async #readAndMerge(id: string): Promise<void> {
    const key = getConversationKey(id);
    const startTime = performance.now();
    const snapshot = await readSnapshot(this.#client, key);
    if (performance.now() - startTime < this.#timeoutMs) {
      this.#isUnresponsive = false;
      this.#timelyResponseCount++;
    }
    // The snapshot is applied first, so that the run has it even if reading the log times out.
    if (snapshot) this.#mergeSnapshot(id, this.#local.getOrCreateConversation(id), snapshot);
    const log = await new RuleLog(this.#client, key).readAfter(snapshot?.log ?? EMPTY_LOG);
    mergeRules(this.#local.getOrCreateConversation(id), log.entries);
  }

  /** Merges the rules of `snapshot`. If it is newer and no call is running, it replaces the local history. */
  #mergeSnapshot(id: string, conversation: Conversation, snapshot: Snapshot): Conversation {
    const entries = mergeRules(conversation, [...snapshot.log.entries, ...snapshot.pendingEntries]);
    if (conversation.isBusy || !isForeignRevision(snapshot.revision, conversation.replica.revision))
      return conversation;
    const rebaseConversation = (): Conversation => {
      const { savedTurnCount = 0 } = conversation.replica;
      const rebased = rebaseTurns(conversation.toJSON(), savedTurnCount, snapshot.conversation);
      const current = this.#local.replaceConversation(id, rebased.conversation);
      const rebasedEntries = entries.map((entry) =>
        entry.kind === "user" && entry.value ? { ...entry, value: rebased.renumberRule(entry.value) } : entry,
      );
      applyEntries(rebasedEntries, current.session.ruleStore);
      current.replica = { entries, savedTurnCount: snapshot.conversation.session.counts.operator_turns };
      return current;
    };
    // If the stored history is invalid, the local one takes over its revision, so that the next save repairs it.
    const current = runAndReportErrors("store_load", rebaseConversation) ?? conversation;
    current.replica.revision = snapshot.revision;
    return current;
  }

  /** Nothing is written unless the snapshot and the log were just read, so a failed load cannot erase stored state. */
  async #saveConversation(id: string, markRead: () => void): Promise<void> {
    const key = getConversationKey(id);
    const ruleLog = new RuleLog(this.#client, key);
    // Changes get their clocks before the first store operation, so that an outage does not make them appear newer.
    const changedConversation = this.#local.findConversation(id);
    if (changedConversation) mergeRules(changedConversation, []);
    const snapshot = await readSnapshot(this.#client, key);
    const log = await ruleLog.readAfter(snapshot?.log ?? EMPTY_LOG);
    const localConversation = this.#local.findConversation(id);
    markRead();
    if (!localConversation) return;
    const conversation = snapshot ? this.#mergeSnapshot(id, localConversation, snapshot) : localConversation;
    const pendingEntries = findNewerEntries(mergeRules(conversation, log.entries), log.entries);
    const writes = pendingEntries.length > 0 ? [ruleLog.appendEntries(pendingEntries, log.length)] : [];
    const { replica } = conversation;
    if (!snapshot || !isForeignRevision(snapshot.revision, replica.revision)) {
      // The revision advances even if the write fails, because a write that timed out may still be applied.
      const number = Math.max((snapshot?.revision.number ?? 0) + 1, replica.revision?.number ?? 0);
      this.#writerId ??= randomUUID();
      replica.revision = { number, writer: this.#writerId };
      const { revision } = replica;
      const nextSnapshot: Snapshot = { version: 1, revision, conversation: conversation.toJSON(), log, pendingEntries };
      const savedTurnCount = conversation.session.operatorTurnCount;
      writes.push(this.#client.set(key, nextSnapshot).then(() => void Object.assign(replica, { savedTurnCount })));
    }
    const failure = (await Promise.allSettled(writes)).find((result) => result.status === "rejected");
    if (failure) throw failure.reason;
    this.#local.handleSaved(id);
  }
}

/** Records the local rule changes of `conversation`, merges `storedEntries` into it, and returns all its entries. */
function mergeRules({ replica, session }: Conversation, storedEntries: readonly RuleEntry[]): RuleEntry[] {
  const localEntries = recordChanges(replica.entries, session.ruleStore, Date.now());
  replica.entries = mergeEntries(localEntries, storedEntries);
  if (findNewerEntries(replica.entries, localEntries).length > 0) applyEntries(replica.entries, session.ruleStore);
  return replica.entries;
}
