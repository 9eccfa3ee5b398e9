import type { ModelRequest } from "../calls.ts";
import type { PolicyText } from "../policy-text.ts";
import { diffParts } from "./diff.ts";
import type { ParsedRequest } from "./host.ts";
import { insertMessages } from "./injected-messages.ts";
import { PartReader } from "./part-reader.ts";
import { createPart, type Dialect } from "./parts.ts";
import type { Route, Router } from "./router.ts";
import type { Thread } from "./thread.ts";

export interface TrackedRequest<Message> {
  thread: Thread;
  /** The number of parts in the history, including server-side parts. */
  partCount: number;
  compacted: boolean;
  /** True if the server-side history or `messages` has the policy, so that the system prompt must stay unchanged. */
  isPolicyInHistory: boolean;
  /** The request's messages with the pins and reminders inserted. */
  messages: readonly Message[];
}

/** Routes `request` to a thread and updates the history of that thread. An auxiliary call has only `messages`. */
export function trackRequest<Message>(
  router: Router,
  request: ModelRequest<Message>,
  dialect: Dialect<Message>,
  inTool: boolean,
  policy?: PolicyText,
): TrackedRequest<Message> | Pick<TrackedRequest<Message>, "messages"> {
  const { held, messages } = request;
  const ownerThread = held
    ? router.findThreadByHistoryId(held.id)
    : request.compacts && !inTool
      ? router.main
      : undefined;
  if (held && ownerThread && !ownerThread.serverHistory.partCounts.has(held.id)) ownerThread.resetServerPolicy();
  const { parts: previousParts, parseCache } = ownerThread ?? router.main;
  const reader = new PartReader(
    previousParts,
    messages,
    dialect,
    held && ownerThread?.serverHistory.getPartCount(held.id, previousParts.length),
    held ? undefined : parseCache,
  );
  const parsedRequest: ParsedRequest = {
    request,
    reader,
    system: request.system ? createPart("system", request.system) : undefined,
    hasTools: !!request.tools?.length || (held?.withSystem === true && ownerThread?.hasTools === true),
    time: Date.now(),
  };
  const route: Route | undefined = ownerThread
    ? { thread: ownerThread, diff: diffParts(previousParts, reader.getParts(), reader.commonPrefixLength) }
    : router.routeRequest(parsedRequest, inTool);
  (route?.thread ?? router.main).recordPolicy(policy);
  if (!route) {
    const pins = router.auxiliaryCalls.recordRequest(parsedRequest, inTool);
    return { messages: insertMessages(messages, pins, reader, dialect) };
  }
  if (route.thread === router.main) router.auxiliaryCalls.recordMainRequest();
  const { thread, diff, unconfirmedPrompt } = route;
  if (!request.compacts) thread.prefixChanges.recordRequest(thread, parsedRequest, diff, policy?.digest);
  const compacted = thread.applyRequest(parsedRequest, diff);
  thread.unconfirmedPrompt = unconfirmedPrompt;
  const injectedMessages = request.compacts ? [] : thread.injector.messages;
  return {
    thread,
    partCount: reader.partCount,
    compacted,
    // A `system` that is sent again must equal the stored one, to which the policy was appended.
    isPolicyInHistory: held?.withSystem === true && !(request.system && thread.hasServerPolicy),
    messages: insertMessages(messages, injectedMessages, reader, dialect),
  };
}
