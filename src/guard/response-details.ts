import type { ModelCallEvent, ResponseDetails } from "../events.ts";
import type { ModelReply } from "./calls.ts";

/** Matches the finish reasons with which the providers report that they could not generate a usable response. */
const FAILURE_REASON_PATTERN =
  /^(?:error$|malformed_|unexpected_tool_call|too_many_tool_calls|missing_thought_signature)/i;

/** Returns the fields of a `model_call` event that describe how `reply` ended. */
export function getResponseDetails(reply: ModelReply): ResponseDetails & Pick<ModelCallEvent, "errorType"> {
  const { model, finishReasons, reasoningTokens } = reply;
  const errorType = reply.errorType ?? finishReasons?.find((reason) => FAILURE_REASON_PATTERN.test(reason));
  return { responseModel: model, finishReasons, reasoningTokens, errorType };
}
