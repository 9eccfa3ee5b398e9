import type { PendingCompaction } from "../../engine/compaction-tracker.ts";
import type { LineDigest, ToolResultEvent } from "../../events.ts";
import type { HarnessName } from "../../harnesses/registry.ts";
import type { FileSnapshot } from "../../project/changes.ts";
import type { RetainedPolicy } from "../../project/retained-policy.ts";
import type { ScopeDecision } from "../../scope/scope.ts";
import { maskSecrets } from "../../util/secrets.ts";

/** The hash, length and outcome of a tool result. The property names are part of the journal format. */
export interface ToolResultDigest {
  key: string;
  length: number;
  lines?: LineDigest;
  outcome: ToolResultEvent["outcome"];
}

/** A tool call between its first and last hook. The property names are part of the journal format. */
export interface TrackedToolCall {
  /** The value of `hashToolCall` for the call. */
  key: string;
  name: string;
  agent?: string;
  readsFiles?: true;
  /** The scope decisions for the paths that the call writes. */
  rulings?: ScopeDecision[];
  /** The state of the protected files before a command whose write targets are unknown. */
  snapshot?: FileSnapshot;
  /** The same for each other project in which the command runs, keyed by the project root. */
  otherSnapshots?: Record<string, FileSnapshot>;
  startsBackgroundJob?: true;
  /** Text to send to the model with the result, if the hook before the call cannot add context. */
  reminder?: string;
  /** A provisional result, which a later hook may replace with the text that the model received. */
  result?: ToolResultDigest;
  /** True if the call was denied or the engine has received its result. */
  done?: true;
}

export interface SessionMetadata {
  id: string;
  harness: HarnessName;
  root: string;
  canAsk: boolean;
}

/** The span of the harness that is the parent of all findings from `time` onward. */
export interface ParentSpan {
  time: number;
  traceparent?: string;
  tracestate?: string;
}

interface StateValues {
  session: SessionMetadata;
  transcriptPath: string;
  /** The hashes of the prompts that a hook has processed and that have not been read from the transcript yet. */
  processedPromptKeys: string[];
  /** The number of engine prompts for each of the latest transcript prompts. See `pushPromptGroup`. */
  promptGroups: number[];
  /** The number of hooks that still look for the current prompt in the transcript. */
  remainingSyncCount: number;
  /** The id that the harness assigned to the current turn. */
  turnId: string;
  parentSpan: ParentSpan;
  /** True if the harness reports final tool results in a separate batch hook. */
  hasBatchResults: true;
  /** The number of compactions that a hook has recorded and that have not been read from the transcript yet. */
  unreadCompactionCount: number;
  /** `key` is the hash of the summary in the last model request and of the `messages` messages that followed it. */
  lastSummaryRequest: { key: string; messages: number };
  /** The engine's `compactionCount` when history was last restored. */
  historyCompactionCount: number;
  /** The turns of the messages that the new context of the current compaction quotes. */
  quotedTurns: number[];
  /** Only `pin-delivery.ts` accesses this list and the next two. */
  unconfirmedRuleIds: string[];
  confirmedRuleIds: string[];
  pendingRuleIds: string[];
  /** The snapshot from the last prompt. `scope` is the root of its project. */
  protectedFiles: { scope: string; snapshot: FileSnapshot };
  /** The state of the protected files of the project at `root`, once the session has started a background job. */
  backgroundSnapshot: { root: string; snapshot: FileSnapshot };
  /** The last policy in effect. `weakenedSignature` is that of a file that lacks some of it, or "" for a missing file. */
  lastPolicy: RetainedPolicy & { weakenedSignature?: string };
  /** True once the user has been told that a pin cannot contain every policy rule. */
  hasReportedPinOverflow: true;
}

/** The item type of each collection. `toolCalls` is keyed by call id, and the others by subagent id. */
interface StateCollections {
  pendingCompactions: PendingCompaction;
  replacementTimes: number;
  activeSubagents: true;
  toolCalls: TrackedToolCall;
}

/** Maps each value to its key in the journal and checkpoints. These keys are part of the stored format. */
const STORED_KEYS: Readonly<Record<keyof StateValues, string>> = {
  session: "session",
  transcriptPath: "transcript",
  processedPromptKeys: "heard",
  promptGroups: "promptGroups",
  remainingSyncCount: "remainingSyncCount",
  turnId: "turn",
  parentSpan: "parent",
  hasBatchResults: "batches",
  unreadCompactionCount: "awaited",
  lastSummaryRequest: "summary",
  historyCompactionCount: "historyCompactionCount",
  quotedTurns: "quotedTurns",
  unconfirmedRuleIds: "unconfirmed",
  confirmedRuleIds: "confirmed",
  pendingRuleIds: "owed",
  protectedFiles: "watched",
  backgroundSnapshot: "backgroundSnapshot",
  lastPolicy: "lastPolicy",
  hasReportedPinOverflow: "hasReportedPinOverflow",
};

/** An item is stored under the prefix of its collection followed by its id. */
const STORED_PREFIXES: Readonly<Record<keyof StateCollections, string>> = {
  pendingCompactions: "compacting:",
  replacementTimes: "compacted:",
  activeSubagents: "working:",
  toolCalls: "call:",
};

/** Maps stored keys to new values, where null deletes the key. Patching by key lets parallel hooks merge their changes. */
export type StatePatch = Record<string, unknown>;

/** Returns the value that `patch` assigns to `name`, or undefined if it assigns none. */
export function getPatchedValue<Name extends keyof StateValues>(
  patch: StatePatch,
  name: Name,
): StateValues[Name] | undefined {
  return (patch[STORED_KEYS[name]] ?? undefined) as StateValues[Name] | undefined;
}

/** The state that the hooks of one session persist in addition to the engine state. */
export class HookSessionState {
  readonly #storedValues = new Map<string, unknown>();
  #uncommittedPatch: StatePatch = {};

  getValue<Name extends keyof StateValues>(name: Name): StateValues[Name] | undefined {
    return this.#storedValues.get(STORED_KEYS[name]) as StateValues[Name] | undefined;
  }

  /** Sets `name` to `value`, or deletes it if `value` is undefined. */
  setValue<Name extends keyof StateValues>(name: Name, value: StateValues[Name] | undefined): void {
    this.#setStoredValue(STORED_KEYS[name], value);
  }

  getItem<Name extends keyof StateCollections>(collection: Name, id: string): StateCollections[Name] | undefined {
    return this.#storedValues.get(STORED_PREFIXES[collection] + id) as StateCollections[Name] | undefined;
  }

  setItem<Name extends keyof StateCollections>(collection: Name, id: string, item: StateCollections[Name]): void {
    // The reminder of a tool call quotes its command.
    const { reminder } = item as Partial<TrackedToolCall>;
    const maskedItem = reminder ? { ...(item as TrackedToolCall), reminder: maskSecrets(reminder) } : item;
    this.#setStoredValue(STORED_PREFIXES[collection] + id, maskedItem);
  }

  deleteItem(collection: keyof StateCollections, id: string): void {
    this.#setStoredValue(STORED_PREFIXES[collection] + id, undefined);
  }

  /** Returns the items of `collection` with their ids, in insertion order. */
  listItems<Name extends keyof StateCollections>(collection: Name): [id: string, item: StateCollections[Name]][] {
    const prefix = STORED_PREFIXES[collection];
    const items: [string, StateCollections[Name]][] = [];
    for (const [key, value] of this.#storedValues) {
      if (key.startsWith(prefix)) items.push([key.slice(prefix.length), value as StateCollections[Name]]);
    }
    return items;
  }

  /** Replaces the contents of `collection` with `items`. Only the differences are added to the uncommitted patch. */
  replaceItems<Name extends keyof StateCollections>(
    collection: Name,
    items: Record<string, StateCollections[Name]>,
  ): void {
    for (const [id] of this.listItems(collection)) if (!Object.hasOwn(items, id)) this.deleteItem(collection, id);
    for (const [id, item] of Object.entries(items)) this.setItem(collection, id, item);
  }

  /** Applies `patch` without adding it to the uncommitted patch. */
  applyPatch(patch: StatePatch): void {
    for (const [key, value] of Object.entries(patch)) {
      if (value === null || value === undefined) this.#storedValues.delete(key);
      else this.#storedValues.set(key, value);
    }
  }

  /** Returns the changes made since the previous call. */
  takePatch(): StatePatch {
    const patch = this.#uncommittedPatch;
    this.#uncommittedPatch = {};
    return patch;
  }

  toJSON(): StatePatch {
    return Object.fromEntries(this.#storedValues);
  }

  #setStoredValue(key: string, value: unknown): void {
    if (value === this.#storedValues.get(key)) return;
    this.#uncommittedPatch[key] = value ?? null;
    this.applyPatch({ [key]: value });
  }
}
