/** Reads how a response ended from the formats that several adapters receive. */
import type { ModelReply } from "../../src/guard/calls.ts";
import { toArray, toJsonObject, toOptionalString } from "../../src/util/json-fields.ts";

export type Outcome = Pick<ModelReply, "finishReasons" | "errorType">;

/** Returns the code of a provider's `error` object, or undefined if there is no error. The message is never read. */
export function getErrorCode(error: unknown): string | undefined {
  if (!error) return undefined;
  const { code, type, status } = toJsonObject(error);
  return String([status, code, type].find((value) => value && typeof value !== "object") ?? "_OTHER");
}

function getStatusReason({ status, incomplete_details, output }: Record<string, unknown>): string | undefined {
  if (status === "incomplete") {
    const reason = toOptionalString(toJsonObject(incomplete_details).reason) ?? status;
    return reason === "max_output_tokens" ? "length" : reason;
  }
  if (status !== "completed") return undefined;
  return toArray(output).some((item) => toJsonObject(item).call_id ?? toJsonObject(item).callId) ? "tool_call" : "stop";
}

/**
 * Reads a response of the Responses, Chat Completions, Messages or Converse API, or the part of one that a framework
 * passes on.
 */
export function parseOutcome(response: unknown): Outcome {
  const fields = toJsonObject(response);
  const { status, choices } = fields;
  const errorType = getErrorCode(fields.error) ?? (status === "failed" ? status : undefined);
  if (status === "cancelled") return { finishReasons: [], errorType };
  const reasons = Array.isArray(choices)
    ? choices.map((choice) => toJsonObject(choice).finish_reason)
    : [
        fields.finish_reason ??
          fields.stop_reason ??
          fields.stopReason ??
          fields.finishReason ??
          getStatusReason(fields),
      ];
  return { finishReasons: reasons.length > 0 && reasons.every(isString) ? reasons : undefined, errorType };
}

const isString = (value: unknown): value is string => typeof value === "string";

/** Collects the finish reasons of the choices of a stream. */
export class FinishReasonCollector {
  readonly #reasonsByIndex = new Map<number, string | undefined>();

  addChoice(index: number | undefined, reason: string | null | undefined): void {
    this.#reasonsByIndex.set(index ?? 0, reason || this.#reasonsByIndex.get(index ?? 0));
  }

  /** Returns the reasons in the order of the choices, or an empty array if a choice has not finished. */
  getReasons(): string[] {
    const reasons = [...this.#reasonsByIndex].sort(([a], [b]) => a - b).map(([, reason]) => reason);
    return reasons.every(isString) ? reasons : [];
  }
}

/** Returns true if a stream `event` of the Responses API has new text, reasoning, audio or tool call data. */
export function hasResponsesOutput(event: unknown): boolean {
  const { type, delta, item } = toJsonObject(event);
  return Boolean(delta || (type === "response.output_item.added" && toJsonObject(item).name));
}
