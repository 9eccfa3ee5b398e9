import { reportInternalError } from "../telemetry/internal-errors.ts";
import { addPolicy, createOutgoingRequest, type OutgoingRequest } from "./add-policy.ts";
import type { ModelRequest } from "./calls.ts";
import { UnreadableMessageError } from "./chat-dialect.ts";
import type { Conversation } from "./conversation.ts";
import { runAndReportErrors, warnOnce } from "./error-handling.ts";
import type { Dialect } from "./history/parts.ts";
import { type TrackedRequest, trackRequest } from "./history/track-request.ts";
import { getPolicyText } from "./policy-text.ts";

/**
 * Tracks `request` and returns what to send instead. The policy is added whatever the result of tracking, so that
 * neither an internal error nor the classification of the request can withhold it.
 */
export function prepareRequest<Message>(
  { router, session, settings }: Conversation,
  request: ModelRequest<Message>,
  dialect: Dialect<Message>,
  inTool: boolean,
): { tracked: TrackedRequest<Message> | undefined; outgoing: OutgoingRequest<Message> } {
  const policy = settings.observe ? undefined : getPolicyText(session.ruleStore.getActiveRules());
  let tracked: TrackedRequest<Message> | undefined;
  let { messages } = request;
  let isReadable = true;
  try {
    const result = trackRequest(router, request, dialect, inTool, policy);
    messages = result.messages;
    if ("thread" in result) tracked = result;
  } catch (error) {
    isReadable = !(error instanceof UnreadableMessageError);
    if (!isReadable) warnOnce("CG_UNREADABLE_MESSAGES", (error as Error).message);
    reportInternalError(isReadable ? "context" : "dialect", error);
  }

  const { system } = request;
  if (!policy?.text || tracked?.isPolicyInHistory)
    return { tracked, outgoing: createOutgoingRequest(messages, system) };
  const outgoing = isReadable
    ? runAndReportErrors("policy", () => addPolicy(request, messages, dialect, policy))
    : undefined;
  return {
    tracked,
    outgoing: outgoing ?? createOutgoingRequest(messages, system, policy.getMissingText(system ?? "")),
  };
}
