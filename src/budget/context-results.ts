import type { ContextEntry } from "./context-entry.ts";

/** Limits the comparisons for one read. */
const MAX_COPY_COUNT_PER_PATH = 32;
/** No context window contains this many results or lines, so the oldest must have been evicted without an event. */
const MAX_ENTRY_COUNT = 20_000;
const MAX_LINE_COUNT = 200_000;

/** The tool results in the context of one thread, indexed by file and by tool. */
export class ContextResults {
  readonly entries: ContextEntry[] = [];
  readonly tokensByTool = new Map<string, number>();
  readonly #fileEntriesByPath = new Map<string, ContextEntry[]>();
  readonly #editedPaths = new Set<string>();
  #entriesWithText: ContextEntry[] = [];
  /** The tokens of `#entriesWithText`. */
  #textTokens = 0;
  /** The lines of the copies of all other entries. */
  #lineCount = 0;

  constructor(entries: readonly ContextEntry[] = []) {
    for (const entry of entries) this.addEntry(entry);
  }

  get isOverCapacity(): boolean {
    return this.entries.length > MAX_ENTRY_COUNT || this.#lineCount > MAX_LINE_COUNT;
  }

  get textTokens(): number {
    return this.#textTokens;
  }

  addEntry(entry: ContextEntry): void {
    const { tool, tokens, paths } = entry;
    this.entries.push(entry);
    if (tool !== undefined) this.tokensByTool.set(tool, (this.tokensByTool.get(tool) ?? 0) + tokens);
    for (const path of paths) {
      const fileEntries = this.#fileEntriesByPath.get(path);
      if (fileEntries) fileEntries.push(entry);
      else this.#fileEntriesByPath.set(path, [entry]);
      if (entry.isEdited) this.#editedPaths.add(path);
    }
    if (!entry.hasText) {
      this.#lineCount += countLines(entry);
      return;
    }
    this.#entriesWithText.push(entry);
    this.#textTokens += tokens;
    // The token count stands in for the line count of a text that is not hashed yet, which also bounds its memory.
    if (this.#lineCount + this.#textTokens > MAX_LINE_COUNT) this.releaseTexts();
  }

  /** Replaces the text of each entry with its hashes. */
  releaseTexts(): void {
    if (this.#entriesWithText.length === 0) return;
    for (const entry of this.#entriesWithText) {
      entry.releaseText();
      this.#lineCount += countLines(entry);
    }
    this.#entriesWithText = [];
    this.#textTokens = 0;
  }

  /** Returns the latest reads of each of `paths`. */
  findFileReads(paths: readonly string[]): ContextEntry[] {
    const entries: ContextEntry[] = [];
    for (const path of paths) {
      for (const entry of this.#fileEntriesByPath.get(path)?.slice(-MAX_COPY_COUNT_PER_PATH) ?? [])
        if (entry.paths.length > 0) entries.push(entry);
    }
    return paths.length > 1 ? [...new Set(entries)] : entries;
  }

  /** Records an edit whose effect the agent knows. */
  recordEdit(path: string): void {
    for (const entry of this.#fileEntriesByPath.get(path) ?? []) {
      entry.isEdited = true;
      for (const copyPath of entry.paths) this.#editedPaths.add(copyPath);
    }
  }

  /** Discards the copies of `path`, or only the edited ones, because the agent cannot know if they are current. */
  discardCopies(path: string, isEditedOnly = false): void {
    const entries = this.#fileEntriesByPath.get(path);
    if (!entries) return;
    for (const entry of entries) {
      if (isEditedOnly && !entry.isEdited) continue;
      if (!entry.hasText) this.#lineCount -= countLines(entry);
      entry.discardCopy();
    }
    this.#fileEntriesByPath.set(
      path,
      entries.filter(({ paths }) => paths.length > 0),
    );
  }

  discardAllCopies(): void {
    for (const path of this.#fileEntriesByPath.keys()) this.discardCopies(path);
    this.#fileEntriesByPath.clear();
  }

  /** Call this after a command with unknown writes, which may have formatted or reverted the agent's edits. */
  discardEditedCopies(): void {
    if (this.#editedPaths.size === 0) return;
    for (const path of this.#editedPaths) this.discardCopies(path, true);
    this.#editedPaths.clear();
  }
}

function countLines(entry: ContextEntry): number {
  return entry.getCopy()?.hashes.length ?? 0;
}
