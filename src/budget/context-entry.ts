import type { LineDigest, ToolCall } from "../events.ts";
import { estimateTokens } from "../tokens.ts";
import type { CallAccess } from "../tool-calls/call-purpose.ts";
import { createLineDigest } from "./line-digest.ts";
import type { FileCopy } from "./overlap.ts";

/** Shorter results are mostly acknowledgments, and shorter overlaps cost less than a call that avoids them. */
export const MIN_DISTINCTIVE_LENGTH = 200;

export interface ToolResult {
  call: ToolCall;
  access: CallAccess;
  thread: string;
  turn: number;
  time: number;
  text: string;
  lines?: LineDigest;
  failed: boolean;
}

/** The serialized form of `ContextEntry`. The property names are part of the stored format. */
export type ContextEntryState = [
  callId: string,
  fingerprint: string,
  wasteId?: number | null,
  details?: { tool: string; tokens: number; copy?: FileCopy },
];

const NO_PATHS: readonly string[] = [];
let hash: typeof import("node:crypto").hash | undefined;

/**
 * A tool result that is in a context. Most results are never compared with another one, so the hashes of the text are
 * computed on first use.
 */
export class ContextEntry {
  readonly callId: string;
  /** Undefined if the stored state does not record it. */
  readonly tool: string | undefined;
  readonly tokens: number;
  /** Set if the result is classified as waste. */
  wasteId: number | undefined;
  /** The files of which the result is a current copy. */
  paths = NO_PATHS;
  /** True if the agent has edited one of `paths` since the read. */
  isEdited = false;
  /** The input of the hashes, until `releaseText` is called. */
  #source: Pick<ToolResult, "text" | "access" | "lines"> | undefined;
  #fingerprint: string | undefined;
  #copy: FileCopy | undefined;

  private constructor(callId: string, tool: string | undefined, tokens: number) {
    this.callId = callId;
    this.tool = tool;
    this.tokens = tokens;
  }

  static fromResult({ call, access, text, lines, failed }: ToolResult): ContextEntry {
    const entry = new ContextEntry(call.id, call.name, estimateTokens(text));
    const isAcknowledgment = access.reads.length === 0 && text.length < MIN_DISTINCTIVE_LENGTH;
    if (entry.tokens === 0 || failed || access.writes || isAcknowledgment) entry.#fingerprint = "";
    else {
      entry.#source = { text, access, lines };
      if (access.purpose !== "poll") entry.paths = access.reads;
    }
    return entry;
  }

  static fromState([callId, fingerprint, wasteId, details]: ContextEntryState): ContextEntry {
    const entry = new ContextEntry(callId, details?.tool, details?.tokens ?? 0);
    entry.wasteId = wasteId ?? undefined;
    entry.paths = details?.copy?.paths ?? NO_PATHS;
    entry.isEdited = details?.copy?.isEdited === true;
    entry.#fingerprint = fingerprint;
    entry.#copy = details?.copy;
    return entry;
  }

  /** False if the call failed or wrote, or if the text is an acknowledgment. */
  get isComparable(): boolean {
    return this.#fingerprint !== "";
  }

  get hasText(): boolean {
    return this.#source !== undefined;
  }

  /** Returns a hash of the text, or the empty string if `isComparable` is false. */
  getFingerprint(): string {
    if (this.#fingerprint === undefined && this.#source) {
      const { text, access } = this.#source;
      const hashedText = text.length < MIN_DISTINCTIVE_LENGTH ? `${access.reads.join()}\0${text}` : text;
      // `node:crypto` is loaded lazily because the pre-tool hook does not need it.
      hash ??= process.getBuiltinModule("node:crypto").hash;
      this.#fingerprint = hash("sha1", hashedText, "base64").slice(0, 12);
    }
    return this.#fingerprint ?? "";
  }

  hasSameText(other: ContextEntry): boolean {
    if (this.tokens !== other.tokens) return false;
    if (this.#source && other.#source && this.#source.text !== other.#source.text) return false;
    return this.getFingerprint() === other.getFingerprint();
  }

  /** Returns undefined if `paths` is empty. */
  getCopy(): FileCopy | undefined {
    if (this.paths.length === 0) return undefined;
    const source = this.#source;
    if (source && !this.#copy) {
      source.lines ??= createLineDigest(source.text);
      this.#copy = createFileCopy(source.lines, source.access);
    }
    if (this.#copy && this.isEdited) this.#copy.isEdited = true;
    return this.#copy;
  }

  /** Returns the length of each line of the copy. It is empty before `getCopy` and after `releaseText`. */
  getLineLengths(): readonly number[] {
    return this.#source?.lines?.lengths ?? [];
  }

  discardCopy(): void {
    this.paths = NO_PATHS;
    this.#copy = undefined;
  }

  /** Computes the hashes, so that the text can be garbage-collected. */
  releaseText(): void {
    this.getFingerprint();
    this.getCopy();
    this.#source = undefined;
  }

  toJSON(): ContextEntryState {
    const { callId, tool, tokens, wasteId = null } = this;
    if (tool === undefined) return [callId, this.getFingerprint(), wasteId];
    return [callId, this.getFingerprint(), wasteId, { tool, tokens, copy: this.getCopy() }];
  }
}

function createFileCopy({ hashes, range }: LineDigest, { reads, selection, runsCommands }: CallAccess): FileCopy {
  const requestedRange = selection?.range;
  // More lines than the call requested are a notice that the harness added.
  const hasNotice = !range && requestedRange && hashes.length > requestedRange[1] - requestedRange[0] + 1;
  return {
    paths: reads,
    hashes,
    range: selection?.isCompound ? undefined : (range ?? requestedRange),
    isCompound: selection?.isCompound || hasNotice || undefined,
    isFromCommand: runsCommands || undefined,
  };
}
