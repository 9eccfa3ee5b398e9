import { containsPin } from "../../constraints/pin-marker.ts";
import type { ToolCall } from "../../events.ts";
import { formatPolicyPin } from "../add-policy.ts";
import type { ModelReply } from "../calls.ts";
import type { PolicyText } from "../policy-text.ts";
import { maskValue, parseArguments, serializeToText } from "../text.ts";
import { getAuthoredText } from "../untrusted.ts";
import { findCompaction } from "./compaction.ts";
import { countBackfilledParts, type HistoryDiff } from "./diff.ts";
import type { HistoryHost, ParsedRequest } from "./host.ts";
import type { InjectedMessage } from "./injected-messages.ts";
import {
  getRemovedSources,
  getResultCallIds,
  hasReportedCheckpoint,
  isEditOrUndo,
  updateRepeatedTurns,
} from "./loss-detection.ts";
import { MessageInjector } from "./message-injector.ts";
import type { ParseCache } from "./part-reader.ts";
import { isModelOutput, isSamePart, type Part, stripText } from "./parts.ts";
import { PrefixChanges, type PrefixChangesState } from "./prefix-changes.ts";
import { RuleDeclarations, SYSTEM_MESSAGE_SOURCE, SYSTEM_PROMPT_SOURCE } from "./rule-declarations.ts";
import { ServerHistory, type ServerHistoryState } from "./server-history.ts";
import { findRegeneratedSummary, findReplacementParts, isTruncatedCopy } from "./summaries.ts";
import { splitSystemText } from "./summary-patterns.ts";
import type { UserMessages, UserMessagesState } from "./user-messages.ts";

/**
 * A tool call that the model requested and whose result is not in the history yet. `reported` is true if the engine
 * must not receive it from the history, usually because it went through `guard.beforeTool`.
 */
export interface PendingToolCall {
  call: ToolCall;
  reported: boolean;
}

/**
 * The serialized form of a `Thread`. `notes` holds the injected messages, and `awaited` the pending tool calls by ID.
 */
export interface ThreadState {
  parts: Part[];
  system?: Part;
  hasTools: boolean;
  notes: InjectedMessage[];
  awaited: [string, PendingToolCall][];
  server: ServerHistoryState;
  history?: UserMessagesState;
  prefix?: PrefixChangesState;
}

/** Tracks the message history of one agent across requests. */
export class Thread {
  parts: Part[];
  parseCache: ParseCache | undefined;
  system: Part | undefined;
  hasTools: boolean;
  /** The number of model calls and tool calls in progress. */
  runningCount = 0;
  lastReply: string | undefined;
  /** True if the thread was restored from a copy that lacks the last turn, until the next request. */
  hasUnseenTurn = false;
  pendingCalls: Map<string, PendingToolCall>;
  readonly serverHistory: ServerHistory;
  readonly prefixChanges: PrefixChanges;
  readonly injector: MessageInjector;
  /** The messages of the main thread, which all threads of the conversation share. */
  readonly userMessages: UserMessages;
  /**
   * The last user message, if it requested a summary or title. If the next request omits it, the application wrote it,
   * and its rules are revoked.
   */
  unconfirmedPrompt: Part | undefined;
  readonly declarations: RuleDeclarations;
  #policy: PolicyText | undefined;
  #systemSummary: string | undefined;
  #replyTime: number | undefined;
  #lastAuxiliaryCallCount = 0;
  readonly #host: HistoryHost;
  readonly agent: string | undefined;

  constructor(host: HistoryHost, agent: string | undefined, userMessages: UserMessages, state?: ThreadState) {
    this.userMessages = userMessages;
    this.#host = host;
    this.agent = agent;
    this.parts = state?.parts.map(stripText) ?? [];
    this.system = state?.system;
    this.hasTools = state?.hasTools ?? false;
    this.pendingCalls = new Map(state?.awaited);
    this.serverHistory = new ServerHistory(state?.server);
    this.prefixChanges = new PrefixChanges(state?.prefix);
    this.injector = new MessageInjector(host, agent, userMessages, state?.notes);
    this.declarations = new RuleDeclarations(host, agent, userMessages);
  }

  /** Returns true if the added parts include this thread's last reply, a pending tool call or its result. */
  isContinuedBy({ added }: HistoryDiff): boolean {
    return added.some(({ kind, id, text }) =>
      id === undefined ? kind === "assistant" && !!text && text === this.lastReply : this.pendingCalls.has(id),
    );
  }

  /** Records that each request of this thread carries `policy`, so that no compaction can lose its rules. */
  recordPolicy(policy: PolicyText | undefined): void {
    if (policy && policy !== this.#policy) this.#host.session.markRulesResent(policy.rules, this.agent);
    this.#policy = policy;
  }

  /** Returns true if the system prompt that the server stores has the policy of the current request. */
  get hasServerPolicy(): boolean {
    return this.serverHistory.policyDigest === this.#policy?.digest;
  }

  /** Records that the request continues a server-side history that may have been created without the policy. */
  resetServerPolicy(): void {
    this.serverHistory.policyDigest = undefined;
    this.injector.messages = this.injector.messages.filter(({ pin, text }) => pin || !containsPin(text));
  }

  /**
   * Sends the added and removed parts of `diff` to the engine and updates the pins. Returns true if it detected a
   * compaction.
   */
  applyRequest(parsedRequest: ParsedRequest, diff: HistoryDiff): boolean {
    const { time, request } = parsedRequest;
    const { parts, added, removed } = diff;
    const previousParts = this.parts;
    // History that was produced without this guard has been reported elsewhere, so only its rules are extracted.
    const isImportedHistory =
      added.length >= parts.length - 1 && added.some(isModelOutput) && !this.isContinuedBy(diff);
    const replacements = findReplacementParts(diff, previousParts, {
      auxiliaryReplies: this.unconfirmedPrompt
        ? [...this.#host.auxiliaryReplies, this.lastReply ?? ""]
        : this.#host.auxiliaryReplies,
      lastReply: this.lastReply,
      hasPendingCalls: this.pendingCalls.size > 0,
      hasUnseenTurn: this.hasUnseenTurn,
    });
    this.hasUnseenTurn = false;
    this.parts = parts;
    this.parseCache = request.held ? undefined : parsedRequest.reader.parseCache;
    if (!request.compacts) this.hasTools = parsedRequest.hasTools;
    this.injector.applyDiff(diff);
    if (removed.length > 0) this.#recordRemovedParts(diff, previousParts, replacements, time);
    this.unconfirmedPrompt = undefined;

    const auxiliaryReply = this.#host.auxiliaryReplies.at(-1);
    const regeneratedSummary = findRegeneratedSummary(
      diff,
      previousParts,
      this.#lastAuxiliaryCallCount === this.#host.auxiliaryCallCount ? undefined : auxiliaryReply,
    );
    this.#lastAuxiliaryCallCount = this.#host.auxiliaryCallCount;
    const summaries = regeneratedSummary && replacements.size === 0 ? [regeneratedSummary.text ?? ""] : [];
    const systemChanged =
      !request.held?.withSystem && !request.compacts && !isSamePart(this.system, parsedRequest.system);
    if (systemChanged) {
      this.system = parsedRequest.system;
      this.declarations.recordInstructions(
        parsedRequest.system,
        "system",
        SYSTEM_PROMPT_SOURCE,
        this.#extractSystemInstructions(parsedRequest.system, summaries),
        time,
      );
    }
    this.#recordAddedParts(diff, replacements, summaries, isImportedHistory, time);

    const compaction = findCompaction(this, this.#host, parsedRequest, diff, summaries, systemChanged);
    if (compaction) this.#host.sendEvent(compaction);
    else if (removed.length > 0) this.#reportEviction(getResultCallIds(removed), time);
    if (!compaction) for (const summary of summaries) this.declarations.recordContext(summary, time);
    if (!this.#host.settings.observe && !request.compacts) {
      // The system prompt of a server-side history cannot change, so a policy that it lacks is sent as user text.
      if (request.held?.withSystem && this.#policy?.text && !this.hasServerPolicy)
        this.injector.addMessage(formatPolicyPin(this.#policy.text));
      this.injector.updateMessages(diff, parsedRequest, {
        system: this.system,
        isHistoryEdited: diff.commonPrefixLength < previousParts.length,
        needsScope: compaction !== undefined || (this.agent !== undefined && previousParts.length === 0),
      });
    }
    if (!compaction) return false;
    const endEvent = { type: "compaction_end", time, agent: this.agent } as const;
    if (previousParts.length === 0 && hasReportedCheckpoint(parts)) this.#host.session.handleEvent(endEvent);
    else this.#host.sendEvent(endEvent);
    return true;
  }

  /** Records the model's `reply` to `request`, whose history had `partCount` parts. */
  recordReply(reply: ModelReply, request: ParsedRequest["request"], partCount: number, time: number): void {
    this.lastReply = reply.text;
    this.#replyTime = time;
    for (const call of reply.toolCalls ?? []) {
      if (!this.pendingCalls.has(call.id)) this.pendingCalls.set(call.id, { call, reported: false });
    }
    this.serverHistory.recordReply(request, reply, partCount);
    if (reply.held && !request.held?.withSystem) this.serverHistory.policyDigest = this.#policy?.digest;
    if (reply.clearedResults) this.#reportEviction(getResultCallIds(this.parts).slice(0, reply.clearedResults), time);
  }

  /** Replaces the message text with digests to free memory. */
  releaseText(): void {
    this.parts = this.parts.map(stripText);
    this.parseCache = undefined;
    this.system &&= stripText(this.system);
    this.userMessages.getExcerpts();
    this.unconfirmedPrompt = undefined;
  }

  toJSON(): ThreadState {
    return {
      parts: this.parts.map(stripText),
      system: this.system && stripText(this.system),
      hasTools: this.hasTools,
      notes: this.injector.messages,
      awaited: Array.from(this.pendingCalls, ([id, { call, reported }]) => [
        id,
        { call: { ...call, input: maskValue(call.input) }, reported },
      ]),
      server: this.serverHistory.toJSON(),
      history: this.userMessages.toJSON(),
      prefix: this.prefixChanges.state,
    };
  }

  #recordRemovedParts(
    diff: HistoryDiff,
    previousParts: readonly Part[],
    replacements: ReadonlyMap<Part, string>,
    time: number,
  ): void {
    const isHistoryReplaced = replacements.size > 0;
    const { parts, commonPrefixLength, added, removed } = diff;
    this.serverHistory.invalidateRepliesAfter(commonPrefixLength);
    updateRepeatedTurns(diff);
    const { unconfirmedPrompt } = this;
    if (unconfirmedPrompt && removed.includes(unconfirmedPrompt) && (isHistoryReplaced || !this.isContinuedBy(diff))) {
      this.declarations.revokeRules([unconfirmedPrompt], parts, time);
    }
    if (!isHistoryReplaced && isEditOrUndo(diff, this.lastReply)) this.declarations.revokeRules(removed, parts, time);

    const firstInstructions = added.find(
      (part) =>
        part.kind === "system" &&
        !replacements.has(part) &&
        splitSystemText(getAuthoredText(part.text ?? ""), this.#host.auxiliaryReplies).instructions,
    );
    for (const source of getRemovedSources(previousParts, removed, firstInstructions !== undefined)) {
      // A new version of the first message replaces the rules in one step, which keeps those that are unchanged.
      if (source === SYSTEM_MESSAGE_SOURCE && firstInstructions && firstInstructions === parts[0]) continue;
      this.declarations.recordInstructions(undefined, "system", source, "", time);
    }
  }

  #recordAddedParts(
    diff: HistoryDiff,
    replacements: ReadonlyMap<Part, string>,
    summaries: string[],
    isImportedHistory: boolean,
    time: number,
  ): void {
    const { parts, added, removed } = diff;
    const pendingCalls = this.pendingCalls;
    const declarations = this.declarations;
    // Old messages that a larger window restores were already processed, and their rules may have been revoked since.
    const backfilledCount = countBackfilledParts(diff);
    let midTurn = false;
    let previousPart: Part | undefined;
    for (const [index, part] of added.entries()) {
      const { kind, text = "", id = "" } = part;
      if (replacements.has(part)) {
        if (replacements.get(part) === "summary") {
          part.summary = true;
          summaries.push(text);
        }
      } else if (kind === "system") {
        const instructions = this.#extractSystemInstructions(part, summaries);
        if (instructions) declarations.recordSystemMessage(part, instructions, parts, time);
      } else if (kind === "user" && (index < backfilledCount || isTruncatedCopy(part, removed)))
        declarations.recordContext(text, time);
      else if (kind === "user") {
        declarations.recordPrompt(part, midTurn || (previousPart?.kind === "result" && !isImportedHistory), time);
        midTurn = true;
      } else if (kind === "call" && !pendingCalls.has(id)) {
        pendingCalls.set(id, {
          call: { id, name: part.name ?? "", input: parseArguments(part.input) },
          reported: isImportedHistory || index < backfilledCount,
        });
      } else if (kind === "result") this.#recordToolResult(part, time);
      const isNewStep = (isModelOutput(part) || kind === "result") && index >= backfilledCount && !part.summary;
      if (isNewStep && this.agent === undefined) part.turn = this.#host.session.operatorTurnCount;
      part.input = undefined;
      previousPart = part;
    }
    // A call without a result at this point will never have one, because the provider would reject such a request.
    if (added.length > 0 && added.at(-1)?.kind !== "call") pendingCalls.clear();
  }

  #recordToolResult(result: Part, time: number): void {
    const { id = "", text = "" } = result;
    const pendingCall = this.pendingCalls.get(id);
    // A result without a pending call is an old result that was pruned or rewritten.
    if (!pendingCall) return;
    this.pendingCalls.delete(id);
    const { call, reported } = pendingCall;
    const reminder = reported
      ? undefined
      : this.#host.reportUnguardedCall(call, result, this.#replyTime ?? time, this.agent);
    if (reminder) this.injector.addReminder(reminder);
    if (!result.outcome && this.#host.settings.trustedTools.has(call.name)) {
      this.declarations.recordInstructions(result, "file", `${call.name} ${serializeToText(call.input)}`, text, time);
    }
  }

  /** Returns the text of the system `part` without an embedded summary. A new summary is appended to `summaries`. */
  #extractSystemInstructions(part: Part | undefined, summaries: string[]): string {
    const { instructions, summary } = splitSystemText(getAuthoredText(part?.text ?? ""), this.#host.auxiliaryReplies);
    if (summary !== undefined && summary !== this.#systemSummary) summaries.push(summary);
    this.#systemSummary = summary ?? this.#systemSummary;
    return instructions;
  }

  #reportEviction(callIds: string[], time: number): void {
    if (callIds.length > 0) this.#host.sendEvent({ type: "eviction", callIds, time, agent: this.agent });
  }
}
