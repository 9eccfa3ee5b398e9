import { hashToInt53 } from "../../util/hashes.ts";
import { type JsonObject, toOptionalString } from "../../util/json-fields.ts";
import { isMessageRow, isTurnStart } from "./rows.ts";

const MAX_ROW_COUNT = 400_000;
/** Stands for the null `parentUuid` of a session's first row. */
export const ROOT_UUID = "";

/** A position on a branch. All rows between two prompts or turn starts share one. */
interface BranchPosition {
  /** The number of prompts before the position. */
  promptCount: number;
  /** The number of turns that had started before it, on any branch. */
  turnCount: number;
  /** Whether a rewind has removed the position. */
  isRemoved: boolean;
}

/**
 * Detects rewinds in the tree of `parentUuid` references. Hooks and parallel tool calls also create branches, so a
 * branch is a rewind only if a new turn continues from a row that precedes an earlier turn. Rows are identified by the
 * `parentUuid` of their children, which is available without parsing a row.
 */
export class RewindTracker {
  /** The number of prompts on the current branch. */
  promptCount = 0;
  #turnCount = 0;
  /** The positions on the current branch, oldest first. */
  readonly #branch: BranchPosition[] = [];
  /** The keys are hashes, because a uuid that is a slice of the scanner's chunk would keep the chunk in memory. */
  readonly #positionsByUuidHash = new Map<number, BranchPosition>();
  #hasParentReferences = false;
  #sessionId: unknown;
  /**
   * True from a compaction to the first message after its summary. The parent of these rows can be any row that the
   * compaction preserved, which is not a rewind.
   */
  #isAfterCompaction = false;

  /** Whether a turn that continues from the row `uuid` is a rewind. */
  isTarget(uuid: string): boolean {
    return this.#precedesTurn(this.#findPosition(hashToInt53(uuid)));
  }

  /** Records a main-thread row of which only `parentUuid` is known. Returns false if `recordRow` is needed instead. */
  recordUnparsedRow(parentUuid: string): boolean {
    return !this.#isAfterCompaction && !this.#precedesTurn(this.#recordParent(parentUuid));
  }

  /** Records `row`. Returns the number of prompts that it removes, which is 0 unless it is a rewind. */
  recordRow(row: JsonObject): number {
    if (row.isSidechain === true) return 0;
    const uuid = toOptionalString(row.uuid);
    const parentUuid = row.parentUuid === null ? ROOT_UUID : toOptionalString(row.parentUuid);
    if (row.subtype === "compact_boundary" || row.isCompactSummary) {
      this.#isAfterCompaction = true;
      if (typeof row.logicalParentUuid === "string") this.#recordParent(row.logicalParentUuid);
      return 0;
    }
    if (parentUuid === undefined) return 0;
    const canRewind = !this.#isAfterCompaction;
    if (!canRewind) {
      // A compaction can write earlier rows again.
      if (uuid && this.#findPosition(hashToInt53(uuid))) return 0;
      if (parentUuid !== ROOT_UUID) this.#positionsByUuidHash.delete(hashToInt53(parentUuid));
      this.#isAfterCompaction = !isMessageRow(row);
    }
    if (isTurnStart(row)) return this.#startTurn(parentUuid, row.sessionId, canRewind);
    const position = this.#recordParent(parentUuid);
    // As the target of a rewind, a row that is not a message is equivalent to its parent.
    if (uuid && parentUuid !== ROOT_UUID && !isMessageRow(row) && this.#precedesTurn(position))
      this.#positionsByUuidHash.set(hashToInt53(uuid), position);
    return 0;
  }

  /** Removes the prompts after the row `uuid` and returns their number, which is 0 if `uuid` is not a target. */
  rewindTo(uuid: string): number {
    // A writer that does not link its rows gives each of them a null parent.
    const position = this.#hasParentReferences ? this.#findPosition(hashToInt53(uuid)) : undefined;
    if (!position || !this.#precedesTurn(position)) return 0;
    const removedCount = this.promptCount - position.promptCount;
    this.promptCount = position.promptCount;
    const retainedCount = this.#branch.findLastIndex(({ promptCount }) => promptCount <= this.promptCount) + 1;
    for (const removedPosition of this.#branch.splice(retainedCount)) removedPosition.isRemoved = true;
    return removedCount;
  }

  #startTurn(parentUuid: string, sessionId: unknown, canRewind: boolean): number {
    // In concatenated files, the first row of each session has a null parent.
    const startsSession = parentUuid === ROOT_UUID && sessionId !== this.#sessionId;
    const removedCount = canRewind && !startsSession ? this.rewindTo(parentUuid) : 0;
    if (startsSession) this.#positionsByUuidHash.delete(hashToInt53(ROOT_UUID));
    this.#recordParent(parentUuid);
    this.#sessionId = sessionId;
    this.#turnCount++;
    return removedCount;
  }

  /** Returns the position of the row `uuid`, which is the current position if this is its first child. */
  #recordParent(uuid: string): BranchPosition {
    this.#hasParentReferences ||= uuid !== ROOT_UUID;
    const hash = hashToInt53(uuid);
    const recordedPosition = this.#findPosition(hash);
    if (recordedPosition) return recordedPosition;
    const positions = this.#positionsByUuidHash;
    if (positions.size >= MAX_ROW_COUNT)
      for (const oldHash of positions.keys().take(MAX_ROW_COUNT / 2)) positions.delete(oldHash);
    let position = this.#branch.at(-1);
    if (position?.promptCount !== this.promptCount || position.turnCount !== this.#turnCount) {
      position = { promptCount: this.promptCount, turnCount: this.#turnCount, isRemoved: false };
      this.#branch.push(position);
    }
    positions.set(hash, position);
    return position;
  }

  #findPosition(uuidHash: number): BranchPosition | undefined {
    const position = this.#positionsByUuidHash.get(uuidHash);
    return position?.isRemoved ? undefined : position;
  }

  #precedesTurn(position: BranchPosition | undefined): boolean {
    return position !== undefined && position.turnCount < this.#turnCount;
  }
}
