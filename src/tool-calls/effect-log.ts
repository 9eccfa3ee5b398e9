import type { CallEffects, Write } from "./types.ts";
import type { Disk, EntryKind, Workspace } from "./workspace.ts";

/** A file system entry that an earlier command of the same call creates. */
export interface PlannedEntry {
  kind: EntryKind;
  target?: string;
  readText?: () => string;
}

/**
 * Thrown when a call exceeds a size or step limit. The effects recorded so far remain valid, and the call is marked
 * `opaque`.
 */
export class AnalysisLimitError extends Error {}

const MAX_STEP_COUNT = 200_000;

/**
 * Accumulates the effects of one tool call. `workspace.disk` includes the entries that earlier commands of the call
 * create.
 */
export class EffectLog {
  readonly effects: CallEffects = { commands: [], reads: [], writes: [], opaque: false };
  readonly workspace: Workspace & { disk: Disk };
  /** True if the workspace passed to the constructor has a `disk`. */
  readonly hasDisk: boolean;
  readonly #recordedKeys = new Set<string>();
  readonly #plannedEntries = new Map<string, PlannedEntry>();
  #stepCount = 0;

  constructor(workspace: Workspace) {
    this.workspace = { ...workspace, disk: createOverlayDisk(this.#plannedEntries, workspace.disk) };
    this.hasDisk = workspace.disk !== undefined;
  }

  /** Adds `stepCount` to the step counter and throws `AnalysisLimitError` if the total exceeds `MAX_STEP_COUNT`. */
  consumeSteps(stepCount = 1): void {
    this.#stepCount += stepCount;
    if (this.#stepCount > MAX_STEP_COUNT) throw new AnalysisLimitError();
  }

  addRead(path: string): void {
    if (this.#addKeyIfAbsent(`read ${path}`)) this.effects.reads.push(path);
  }

  /** Removes all entries of `effects.reads` after the first `count`. */
  truncateReads(count: number): void {
    for (const path of this.effects.reads.splice(count)) this.#recordedKeys.delete(`read ${path}`);
  }

  addWrite(write: Write): void {
    if (this.#plannedEntries.get(write.path)?.readText) this.#plannedEntries.set(write.path, { kind: "file" });
    if (this.#addKeyIfAbsent(`${write.kind} ${write.preservesMeaning} ${write.via} ${write.path}`))
      this.effects.writes.push(write);
  }

  addDirectory(path: string): void {
    if (!this.#addKeyIfAbsent(`directory ${path}`)) return;
    this.effects.directories ??= [];
    this.effects.directories.push(path);
  }

  setPlannedEntry(path: string, entry: PlannedEntry): void {
    this.#plannedEntries.set(path, entry);
  }

  /** Returns the content that this call writes to `path`, or undefined if none was recorded. */
  getPlannedText(path: string): string | undefined {
    return this.#plannedEntries.get(path)?.readText?.();
  }

  #addKeyIfAbsent(key: string): boolean {
    return this.#recordedKeys.size < this.#recordedKeys.add(key).size;
  }
}

/** Returns a `Disk` in which `plannedEntries` take precedence over the entries of `disk`. */
function createOverlayDisk(plannedEntries: Map<string, PlannedEntry>, disk: Disk | undefined): Disk {
  const kindCache = new Map<string, EntryKind | undefined>();
  return {
    getEntryKind(path) {
      if (!kindCache.has(path)) kindCache.set(path, disk?.getEntryKind(path));
      return plannedEntries.get(path)?.kind ?? kindCache.get(path);
    },
    readLinkTarget: (path) => plannedEntries.get(path)?.target ?? disk?.readLinkTarget(path),
    readText: (path) => plannedEntries.get(path)?.readText?.() ?? disk?.readText(path),
    listDirectory: (directory) => disk?.listDirectory(directory) ?? [],
    runGit: (args, directory) => disk?.runGit(args, directory),
  };
}
