import { AuxiliaryCalls, quotesUserMessage } from "./auxiliary-calls.ts";
import { diffParts, getPreviousIndex, type HistoryDiff } from "./diff.ts";
import type { HistoryHost, ParsedRequest } from "./host.ts";
import {
  getSystemPart,
  isModelOutput,
  isSamePart,
  isSimilarSystemPrompt,
  type Part,
  stripAnnotations,
} from "./parts.ts";
import {
  containsSystemSummary,
  hasAuxiliaryKeyword,
  hasAuxiliaryPrefix,
  hasGenericAuxiliaryPrefix,
  hasSummaryPrefix,
  isAuxiliaryRequest,
  matchesAuxiliaryReply,
} from "./summary-patterns.ts";
import { Thread, type ThreadState } from "./thread.ts";
import { UserMessages } from "./user-messages.ts";

export interface Route {
  thread: Thread;
  diff: HistoryDiff;
  /** The last user message, if it may be a summarization instruction and not a message from the user. */
  unconfirmedPrompt?: Part;
}

const MAX_SUBAGENT_COUNT = 32;

/**
 * Assigns each request to the main thread or a subagent thread, or classifies it as an auxiliary call (a summarization
 * or title request).
 */
export class Router {
  readonly main: Thread;
  readonly auxiliaryCalls: AuxiliaryCalls;
  #subagents: Thread[] = [];
  #createdSubagentCount = 0;
  readonly #host: HistoryHost;

  constructor(host: HistoryHost, state?: ThreadState) {
    this.#host = host;
    this.main = new Thread(host, undefined, new UserMessages(host.session, host.settings, state?.history), state);
    this.auxiliaryCalls = new AuxiliaryCalls(host, this.main);
  }

  /** Returns the thread whose server-side history has `id`. An unknown `id` maps to the main thread. */
  findThreadByHistoryId(id: string): Thread {
    return this.#subagents.find(({ serverHistory }) => serverHistory.partCounts.has(id)) ?? this.main;
  }

  /** Returns the thread whose model requested the tool call with `callId`, or with `name` if `callId` is undefined. */
  findThreadByToolCall(callId: string | undefined, name: string, inTool: boolean): Thread {
    const hasPendingCall = ({ pendingCalls }: Thread): boolean =>
      callId === undefined
        ? [...pendingCalls.values()].some(({ call, reported }) => !reported && call.name === name)
        : pendingCalls.get(callId)?.reported === false;
    // A tool can start while the reply that requests it is still streaming.
    const findStreamingSubagent = (): Thread | undefined =>
      this.#subagents.findLast(({ runningCount }) => inTool && runningCount > 0);
    return this.#subagents.findLast(hasPendingCall) ?? findStreamingSubagent() ?? this.main;
  }

  /**
   * Returns the route for `parsedRequest`, which was parsed against the main thread, or undefined for an auxiliary
   * call. `inTool` is true if a running tool made the request.
   */
  routeRequest(parsedRequest: ParsedRequest, inTool: boolean): Route | undefined {
    const { main } = this;
    const parts = parsedRequest.reader.getParts();
    const isMainIdle = main.runningCount === 0 && main.pendingCalls.size === 0;
    const candidateSubagents = isMainIdle && !inTool && parts.at(-1)?.kind === "user" ? [] : this.#subagents;
    const routes: Route[] = candidateSubagents.map((thread) => ({
      thread,
      diff: diffParts(thread.parts, parts.map(stripAnnotations)),
    }));
    const mainRoute: Route = {
      thread: main,
      diff: diffParts(main.parts, parts, parsedRequest.reader.commonPrefixLength),
    };
    const templatePrompt = inTool ? undefined : this.auxiliaryCalls.findTemplatePrompt(parts);
    if (templatePrompt && mainRoute.diff.removed.includes(templatePrompt)) {
      main.declarations.revokeRules([templatePrompt], [], parsedRequest.time);
      const removed = mainRoute.diff.removed.filter((part) => part !== templatePrompt);
      return { thread: main, diff: { ...mainRoute.diff, removed } };
    }
    if (!inTool) routes.unshift(mainRoute);
    const bestRoute = findBestRoute(routes);

    const { diff } = bestRoute ?? mainRoute;
    const lastAddedPart = diff.added.at(-1);
    const newPrompt =
      lastAddedPart?.kind === "user" && lastAddedPart === diff.parts.at(-1) && !this.#isSummary(lastAddedPart)
        ? lastAddedPart
        : undefined;
    const isAuxiliary = isAuxiliaryRequest(newPrompt?.text ?? "");
    if (bestRoute) return this.#routeRelatedRequest(parsedRequest, bestRoute, newPrompt, isAuxiliary);
    if (main.parts.length === 0 && !inTool)
      return isInitialAuxiliaryRequest(parsedRequest, parts, isAuxiliary) ? undefined : mainRoute;
    return this.#routeUnrelatedRequest(parsedRequest, routes, parts, isAuxiliary);
  }

  /** Ends and removes all subagent threads, and declares the rules of a turn that had only auxiliary calls. */
  endTurn(time: number): void {
    this.auxiliaryCalls.endTurn(time);
    for (const { agent } of this.#subagents.splice(0)) this.#host.sendEvent({ type: "turn_end", agent, time });
  }

  /**
   * Routes a request that shares history with `route.thread`. `newPrompt` is a new user message at the end of the
   * request, and `isAuxiliary` is true if it requests a summary or title of the conversation.
   */
  #routeRelatedRequest(
    parsedRequest: ParsedRequest,
    route: Route,
    newPrompt: Part | undefined,
    isAuxiliary: boolean,
  ): Route | undefined {
    const { thread, diff } = route;
    const previousSystem = getSystemPart(thread.system, thread.parts);
    const system = getSystemPart(parsedRequest.system, diff.parts);
    const hasSameSystem = isSimilarSystemPrompt(previousSystem, system);
    const hasSameConfiguration = hasSameSystem && thread.hasTools === parsedRequest.hasTools;
    const mayBeAuxiliary = isAuxiliary || hasAuxiliaryPrefix(newPrompt?.text ?? "");
    // The user may have requested the summary, so an ambiguous request stays in the thread and receives the pin.
    if (mayBeAuxiliary && hasSameConfiguration && (system || parsedRequest.hasTools || !isAuxiliary)) {
      return isAuxiliary || hasGenericAuxiliaryPrefix(newPrompt?.text ?? "")
        ? { ...route, unconfirmedPrompt: newPrompt }
        : route;
    }
    if (!parsedRequest.hasTools) {
      if (mayBeAuxiliary || isNewAuxiliarySystemPrompt(previousSystem, system)) return undefined;
      const extendsHistory = diff.added.some(isModelOutput) && !diff.removed.includes(thread.parts.at(-1) as Part);
      const continuesThread =
        extendsHistory || thread.isContinuedBy(diff) || this.#containsSummary(parsedRequest, diff.added);
      const hasRemovedHistory = diff.removed.some(({ kind }) => kind !== "system");
      if (!hasSameSystem && !continuesThread && (system ? hasRemovedHistory : thread.hasTools)) return undefined;
    }
    // While the thread has a running call, a request that diverges from it is a concurrent branch and gets a new
    // thread.
    const isConcurrentBranch = thread.runningCount > 0 && diff.removed.length > 0 && !thread.isContinuedBy(diff);
    return isConcurrentBranch ? this.#createSubagentRoute(diff.parts, parsedRequest.time) : route;
  }

  /**
   * Routes a request that shares no history with any thread. Either a thread's whole history was replaced, or the
   * request belongs to a new subagent or an auxiliary call.
   */
  #routeUnrelatedRequest(
    parsedRequest: ParsedRequest,
    routes: readonly Route[],
    parts: Part[],
    isAuxiliary: boolean,
  ): Route | undefined {
    const { main } = this;
    const system = getSystemPart(parsedRequest.system, parts);
    const hasSummary = this.#containsSummary(parsedRequest, parts);
    const sameAgentRoute = routes.find(
      ({ thread }) =>
        thread.runningCount === 0 &&
        (thread === main || thread.pendingCalls.size > 0) &&
        isSimilarSystemPrompt(getSystemPart(thread.system, thread.parts), system),
    );
    if (isAuxiliary && (!parsedRequest.hasTools || !sameAgentRoute)) return undefined;
    if (!parsedRequest.hasTools) {
      if (isNewAuxiliarySystemPrompt(getSystemPart(main.system, main.parts), system)) return undefined;
      const isSingleTurn = !hasSummary && !parts.some(isModelOutput);
      if (
        isSingleTurn &&
        (!sameAgentRoute || sameAgentRoute.thread.hasTools || this.#referencesConversation(parts, system))
      )
        return undefined;
    }
    if (sameAgentRoute) return sameAgentRoute;
    const mainRoute = routes.find(({ thread }) => thread === main);
    const isMainBusy = main.runningCount > 0 || (main.pendingCalls.size > 0 && !hasSummary);
    // If the main thread has no tools, its first request may have been a classifier call, so a request with tools
    // replaces it.
    const replacesMain = parsedRequest.hasTools && !main.hasTools;
    return mainRoute && (!isMainBusy || replacesMain)
      ? mainRoute
      : this.#createSubagentRoute(parts, parsedRequest.time);
  }

  #containsSummary(parsedRequest: ParsedRequest, parts: readonly Part[]): boolean {
    const isSystemSummary = ({ kind, text = "" }: Part): boolean =>
      kind === "system" && containsSystemSummary(text, this.#host.auxiliaryReplies);
    return [parsedRequest.system ?? [], parts].flat().some((part) => this.#isSummary(part) || isSystemSummary(part));
  }

  #isSummary({ kind, text = "" }: Part): boolean {
    if (kind === "summary" || kind === "checkpoint") return true;
    const isChatMessage = kind === "user" || kind === "assistant";
    return (
      isChatMessage &&
      (hasSummaryPrefix(text, true) ||
        (matchesAuxiliaryReply(text, this.#host.auxiliaryReplies) && !isAuxiliaryRequest(text)))
    );
  }

  /**
   * Returns true if a user message in `parts` requests a summary or title, or quotes the main thread's user messages.
   */
  #referencesConversation(parts: readonly Part[], system: Part | undefined): boolean {
    return parts.some(
      ({ kind, text = "" }) =>
        kind === "user" &&
        ((system ? hasGenericAuxiliaryPrefix : hasAuxiliaryKeyword)(text) || quotesUserMessage(text, this.main.parts)),
    );
  }

  #createSubagentRoute(parts: readonly Part[], time: number): Route {
    if (this.#subagents.length >= MAX_SUBAGENT_COUNT) {
      const idleIndex = this.#subagents.findIndex(({ runningCount }) => runningCount === 0);
      const [oldest] = this.#subagents.splice(Math.max(idleIndex, 0), 1);
      this.#host.sendEvent({ type: "turn_end", agent: oldest?.agent, time });
    }
    const thread = new Thread(this.#host, `subagent ${++this.#createdSubagentCount}`, this.main.userMessages);
    this.#subagents.push(thread);
    return { thread, diff: diffParts([], parts.map(stripAnnotations)) };
  }
}

/**
 * Returns true if `current` is a summarizer's system prompt and `previous` is not. An agent whose system prompt always
 * mentions summarization is therefore not classified as a summarizer.
 */
function isNewAuxiliarySystemPrompt(previous: Part | undefined, current: Part | undefined): boolean {
  return (
    !isSamePart(previous, current) &&
    isAuxiliaryRequest(current?.text ?? "") &&
    !isAuxiliaryRequest(previous?.text ?? "")
  );
}

/** Returns the route whose thread shares the most history with the request, or undefined if none shares any. */
function findBestRoute(routes: readonly Route[]): Route | undefined {
  let best: Route | undefined;
  let bestScore = 0;
  for (const route of routes) {
    const { parts, added, removed } = route.diff;
    const retainedCount = parts.length - added.length;
    const sharesHistory =
      retainedCount > 0 &&
      parts.some(({ kind }, index) => kind !== "system" && getPreviousIndex(route.diff, index) >= 0);
    const isReplyIncluded = route.thread.isContinuedBy(route.diff);
    const score = (isReplyIncluded ? parts.length : 0) + (sharesHistory ? retainedCount + 1 / (1 + removed.length) : 0);
    if (score > bestScore) [best, bestScore] = [route, score];
  }
  return best;
}

/**
 * Classifies a request by its text when no history exists yet. If there is a system prompt, a user message alone cannot
 * make the request auxiliary.
 */
function isInitialAuxiliaryRequest(
  { hasTools, system: systemField }: ParsedRequest,
  parts: readonly Part[],
  isAuxiliary: boolean,
): boolean {
  const system = getSystemPart(systemField, parts);
  if (hasTools) return false;
  return system ? isAuxiliaryRequest(system.text ?? "") && (isAuxiliary || !parts.some(isModelOutput)) : isAuxiliary;
}
