import { hash } from "node:crypto";

/**
 * The role of a text part. In addition to the message roles:
 * - `summary` is text that the framework flags as a summary.
 * - `thinking` is signed reasoning, whose signature depends on all preceding content.
 * - `passing` is a system message that applies only to the next reply.
 * - `other` is any other text. Like `passing`, it cannot declare or retain a rule.
 */
export type TextKind = "system" | "user" | "assistant" | "thinking" | "summary" | "passing" | "other";

/** Receives the parts of a message in order. `Dialect.read` calls one method for each part. */
export interface PartSink {
  /**
   * Adds a text part.
   * @param kind The role of the text.
   * @param text The text, which may be empty.
   */
  text(kind: TextKind, text: string): void;
  /**
   * Adds a tool call.
   * @param id The call ID.
   * @param name The tool name.
   * @param input The arguments, as a value or as JSON text.
   */
  call(id: string, name: string, input: unknown): void;
  /**
   * Adds a tool result.
   * @param callId The ID of the tool call.
   * @param text The text that the model receives.
   * @param failed True if the tool reported an error.
   */
  result(callId: string, text: string, failed: boolean): void;
  /**
   * Adds the result of a tool call that the application or the user denied before it ran.
   * @param callId The ID of the tool call.
   */
  refusedResult(callId: string): void;
  /**
   * Adds a server-side compaction. The model no longer reads the parts that precede it.
   * @param checkpoint The summary or ID of the compaction.
   */
  checkpoint(checkpoint: Checkpoint): void;
}

/**
 * A server-side compaction: its `summary` if that is readable, and otherwise an `id` that distinguishes it from others.
 */
export type Checkpoint = { summary: string } | { id: string };

/**
 * Adapts the message format of an SDK for `guard.beforeModel`.
 *
 * @example
 * const dialect: Dialect<{ author: "user" | "assistant"; body: string }> = {
 *   read: (message, sink) => sink.text(message.author, message.body),
 *   userMessage: (text) => ({ author: "user", body: text }),
 * };
 */
export interface Dialect<Message> {
  /**
   * Passes each part of `message` to `sink`. It can run on the whole history at each call, so it should pass existing
   * strings instead of building new ones.
   * @param message A message of the request.
   * @param sink Receives the parts in order.
   */
  read(message: Message, sink: PartSink): void;
  /**
   * Creates a user message for a pin or reminder.
   * @param text The text of the message.
   */
  userMessage(text: string): Message;
  /**
   * Returns a copy of a user, system or tool message with `text` added, or undefined if `message` cannot contain it. Without
   * this method the guard inserts separate messages, which a provider that requires alternating roles rejects.
   * @param message A message that `read` reported as user text, a summary, system text or tool results. Do not modify it.
   * @param text The text to add.
   * @param position Whether `text` precedes or follows the content. It is `end` for a message with tool results.
   */
  addText?(message: Message, text: string, position: TextPosition): Message | undefined;
  /**
   * Creates a system message for the policy. Omit it if the format has no system messages.
   * @param text The text of the message.
   */
  systemMessage?(text: string): Message;
}

/** The position of added text in the content of a message. */
export type TextPosition = "start" | "end";

/** An SDK-independent element of a message history. `guard.save()` serializes it under these property names. */
export interface Part {
  kind: TextKind | "call" | "result" | "checkpoint";
  /** The application's string instance, which compares in constant time. After `stripText`, `digest` replaces it. */
  text: string | undefined;
  length: number;
  id: string | undefined;
  digest?: string;
  /** For a system part without `text`, the digest of its first line, up to `AFFIX_LENGTH` characters. */
  opening?: string;
  name?: string;
  input?: unknown;
  outcome?: "failed" | "blocked";
  /** The texts of the rules that this part declared or quotes. */
  rules?: string[];
  /** For a system message or trusted tool result, the source name under which it declared `rules`. */
  source?: string;
  /** The `Rule.turn` of the user message that this part is or follows. It is unset if the order is not known. */
  turn?: number;
  /** True if the part was classified as a summary. */
  summary?: true;
  /** True if the part precedes a checkpoint, so that it is still sent but the model does not read it. */
  cut?: true;
}

export function createPart(kind: Part["kind"], text: string, id?: string): Part {
  return { kind, text, length: text.length, id, turn: undefined };
}

export function getDigest(part: Part): string {
  part.digest ??= hash("sha1", part.text ?? "", "base64");
  return part.digest;
}

/**
 * Returns true if `part` has this `kind`, `text` and `id`. On a match it stores `text` in `part`, so that the next
 * comparison needs no hashing.
 */
export function matchesContent(part: Part, kind: Part["kind"], text: string, id: string | undefined): boolean {
  if (part.kind !== kind || part.id !== id || part.length !== text.length) return false;
  if (part.text !== undefined ? part.text !== text : part.digest !== getDigest(createPart(kind, text))) return false;
  part.text = text;
  return true;
}

export function isSamePart(previous: Part | undefined, current: Part | undefined): boolean {
  return (
    previous === current ||
    (!!previous && !!current && matchesContent(previous, current.kind, current.text ?? "", current.id))
  );
}

export function getSystemPart(systemField: Part | undefined, parts: readonly Part[]): Part | undefined {
  return systemField ?? (parts[0]?.kind === "system" ? parts[0] : undefined);
}

const AFFIX_LENGTH = 60;

function normalizeNumbers(text: string): string {
  return text.replace(/\d+/g, "0");
}

function getPrefixDigest({ text, opening }: Part): string | undefined {
  if (text === undefined) return opening;
  const [firstLine = ""] = text.slice(0, AFFIX_LENGTH).trimStart().split("\n", 1);
  return hash("sha1", normalizeNumbers(firstLine), "base64");
}

/**
 * Returns true if both parts are the same system prompt, apart from interpolated values such as a date, a summary or
 * retrieved text.
 */
export function isSimilarSystemPrompt(previous: Part | undefined, current: Part | undefined): boolean {
  if (isSamePart(previous, current)) return true;
  if (!previous || !current) return false;
  if (getPrefixDigest(previous) === getPrefixDigest(current)) return true;
  const [previousText, currentText] = [previous.text ?? "", current.text ?? ""];
  const [shorter, longer] =
    previousText.length < currentText.length ? [previousText, currentText] : [currentText, previousText];
  if (shorter.length > AFFIX_LENGTH) return currentText.endsWith(previousText.slice(-AFFIX_LENGTH));
  return shorter !== "" && normalizeNumbers(longer).includes(normalizeNumbers(shorter));
}

/** Returns a copy of `part` with a digest instead of its `text`, and without its `input`. */
export function stripText(part: Part): Part {
  const opening = part.kind === "system" ? getPrefixDigest(part) : undefined;
  return { ...part, digest: getDigest(part), opening, text: undefined, input: undefined };
}

/** Returns a copy of `part` without the annotations that a thread has added. */
export function stripAnnotations(part: Part): Part {
  return { ...part, turn: undefined, rules: undefined, source: undefined, summary: undefined, cut: undefined };
}

export function isModelOutput({ kind }: Part): boolean {
  return kind === "assistant" || kind === "thinking" || kind === "call";
}
