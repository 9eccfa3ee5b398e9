import type { Outcome, Session } from "../../engine/session.ts";
import type { AgentEvent, ToolCall } from "../../events.ts";
import type { ModelRequest } from "../calls.ts";
import type { GuardSettings } from "../settings.ts";
import type { PartReader } from "./part-reader.ts";
import type { Part } from "./parts.ts";

/** The members of `Conversation` that history tracking depends on. */
export interface HistoryHost {
  readonly session: Session;
  readonly settings: GuardSettings;
  /** The reply texts of the latest auxiliary calls. The next summary is likely to be one of them. */
  readonly auxiliaryReplies: readonly string[];
  /** The number of completed auxiliary calls. */
  readonly auxiliaryCallCount: number;
  /** Passes `event` to the engine and publishes the resulting findings. */
  sendEvent(event: AgentEvent): Outcome;
  /**
   * Reports a tool call that bypassed the guard and appears only in the history. Returns a reminder for the model, if
   * any.
   */
  reportUnguardedCall(call: ToolCall, result: Part, startTime: number, agent: string | undefined): string | undefined;
}

/** A model request whose messages have been parsed into parts. */
export interface ParsedRequest {
  request: ModelRequest<unknown>;
  reader: PartReader;
  system: Part | undefined;
  hasTools: boolean;
  time: number;
}
