import { type ParentRuleHistory, type ReplayOptions, replayTranscript } from "../../src/audit/replay.ts";
import { ConstraintGuardError } from "../../src/errors.ts";
import type { ContentSettings } from "../../src/telemetry/content.ts";
import { openTranscript, type Transcript } from "../../src/transcripts/transcript.ts";
import { createSpanRecorder, type RecordedSpan } from "../otlp/recorded-spans.ts";
import { DiskBackedBuffer } from "./disk-backed-buffer.ts";

/** The transcript of a session, followed by the transcripts of its subagents. */
export interface Conversation {
  id: string;
  transcripts: Transcript[];
}

export interface ReplayCallbacks extends Pick<ReplayOptions, "harness" | "project" | "onWarning" | "responses"> {
  /** Called if `file` cannot be read. The callback can throw to abort the export. */
  onError(file: string, error: unknown): void;
}

export async function openConversations(
  files: readonly string[],
  replayCallbacks: ReplayCallbacks,
): Promise<Conversation[]> {
  const transcripts: Transcript[] = [];
  for (const file of files) {
    try {
      transcripts.push(await openTranscript(file, { harness: replayCallbacks.harness }));
    } catch (error) {
      replayCallbacks.onError(file, error);
    }
  }
  const parentIds = new Map(transcripts.map(({ id, parent }) => [id, parent]));
  const conversations = new Map<string, Conversation>();
  for (const transcript of transcripts.sort((a, b) => Number(Boolean(a.parent)) - Number(Boolean(b.parent)))) {
    const ancestorIds = new Set([transcript.id]);
    for (
      let ancestorId = transcript.parent;
      ancestorId !== undefined && !ancestorIds.has(ancestorId);
      ancestorId = parentIds.get(ancestorId)
    )
      ancestorIds.add(ancestorId);
    const id = [...ancestorIds].at(-1) as string;
    const conversation = conversations.get(id) ?? { id, transcripts: [] };
    conversation.transcripts.push(transcript);
    conversations.set(id, conversation);
  }
  return [...conversations.values()];
}

/**
 * Returns the string from which the span IDs of a transcript are derived. It does not change if the file grows or is
 * moved.
 */
function getTranscriptIdentity({ harness, parent, id, startTime }: Transcript): string {
  return JSON.stringify([harness, parent, id, startTime]);
}

interface ReplayedTranscript {
  identity: string;
  /** The start and end time of each turn, keyed by turn number. */
  turnTimeRanges: Map<number, [number, number]>;
}

/** The spans of one conversation, stored in a `DiskBackedBuffer`. */
export class ConversationSpans {
  /** The end time of the last span, in milliseconds since the epoch. */
  endTime = 0;
  /** The start time of the first span. */
  startTime: number = Number.POSITIVE_INFINITY;
  readonly #spanBuffer = new DiskBackedBuffer<[transcript: number, span: RecordedSpan]>();
  readonly #replayedTranscripts = new Map<number, ReplayedTranscript>();

  async replayConversation(
    { id, transcripts }: Conversation,
    settings: ContentSettings,
    replayCallbacks: ReplayCallbacks,
  ): Promise<void> {
    const family: ParentRuleHistory | undefined = transcripts.length > 1 ? new Map() : undefined;
    for (const [index, transcript] of transcripts.entries()) {
      const { file, harness, parent } = transcript;
      const recordSpan = createSpanRecorder({ ...settings, harness, conversationId: id }, true);
      const turnTimeRanges: ReplayedTranscript["turnTimeRanges"] = new Map();
      try {
        await replayTranscript(file, {
          ...replayCallbacks,
          parentRuleHistory: family,
          onFinding: (finding) => {
            this.#spanBuffer.appendItem([
              index,
              recordSpan(parent ? { ...finding, agent: finding.agent ?? transcript.id } : finding),
            ]);
            if (finding.type === "turn") turnTimeRanges.set(finding.turn, [finding.startTime, finding.time]);
            this.startTime = Math.min(this.startTime, finding.startTime);
            this.endTime = Math.max(this.endTime, finding.time);
          },
        });
        this.#replayedTranscripts.set(index, { identity: getTranscriptIdentity(transcript), turnTimeRanges });
      } catch (error) {
        if (error instanceof ConstraintGuardError && error.code === "export_failed") throw error;
        replayCallbacks.onError(file, error);
      }
    }
  }

  /** Yields the recorded spans, except those of a transcript whose replay failed. */
  *readSpans(): Generator<{ span: RecordedSpan; identity: string; turnTimes?: [number, number] }> {
    for (const [index, span] of this.#spanBuffer.readItems()) {
      const replayedTranscript = this.#replayedTranscripts.get(index);
      if (replayedTranscript)
        yield {
          span,
          identity: replayedTranscript.identity,
          turnTimes: replayedTranscript.turnTimeRanges.get(span.turn),
        };
    }
  }

  closeBuffer(): void {
    this.#spanBuffer.closeFile();
  }
}
