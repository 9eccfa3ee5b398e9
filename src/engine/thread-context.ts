import { containsPin, measurePinHistory } from "../constraints/pin-marker.ts";
import {
  evaluateRules,
  findRetainedRules,
  findVerbatimRules,
  type SurvivingContext,
} from "../constraints/survival/evaluate.ts";
import type { CompactionEvent, Rule, Verdict } from "../events.ts";
import { isLostVerdict } from "../events.ts";
import type { CompactionFinding, CompactionRef, JudgedRule } from "../findings.ts";
import { estimateTokens } from "../tokens.ts";
import type { FindingHeader, Timeline } from "./timeline.ts";

/**
 * The state of one rule in one context. A rule that was never added to the context has no state. The property names are
 * part of the stored format.
 */
export interface RuleContextState {
  text: string;
  verdict: Verdict;
  lostAt?: CompactionRef;
  /** The `source` of the rule file or system prompt that the harness resends after each compaction. */
  resentWith?: string;
}

/** A compaction that can still receive a summary or a pin. The property names are part of the stored format. */
interface OpenCompaction extends Pick<CompactionFinding, "index" | "trigger" | "pin" | "tokensBefore" | "tokensAfter"> {
  place: FindingHeader;
  /** Undefined until a pin restores history. */
  history?: CompactionFinding["history"];
  /** `lostEarlier` is set if a previous compaction lost the rule and it has not been restored since. */
  verdicts: (JudgedRule & { lostEarlier?: CompactionRef })[];
  /** The new context. It is stored only while a rule file is assumed to be resent, in case the assumption is wrong. */
  context?: SurvivingContext;
}

/** The serialized form of `ThreadContext`. The property names are part of the stored format. */
export interface ThreadContextState {
  /** The state of each rule, keyed by rule id. */
  standings: [string, RuleContextState][];
  /** The ids of the rules that were omitted from the last pin. */
  leftOut: string[];
  scopeMissing: boolean;
  justCompacted: boolean;
  open?: OpenCompaction;
  lastCompaction?: CompactionRef;
}

const RESENT_VERDICT = { verdict: "kept", evidence: "sent again by the harness", resent: true } as const;

/** Tracks which rules are in the context of one agent, and the verdicts of each compaction of that context. */
export class ThreadContext {
  /** True if the scope contract must be pinned, which is the case after a compaction and for a new subagent. */
  scopeMissing: boolean;
  justCompacted: boolean;
  readonly #ruleStatesById: Map<string, RuleContextState>;
  /**
   * The ids of the rules that did not fit in the last pin. Pinning them separately would exceed the pin token limit.
   */
  readonly #omittedRuleIds: Set<string>;
  #openCompaction: OpenCompaction | undefined;
  #lastCompaction: CompactionRef | undefined;
  /** The last `activeRules` array for which no rule was missing. It is reset when a rule state changes. */
  #rulesAllInContext: readonly Rule[] | undefined;

  constructor(isSubagent: boolean, state?: ThreadContextState) {
    this.#ruleStatesById = new Map(state?.standings);
    this.#omittedRuleIds = new Set(state?.leftOut);
    this.scopeMissing = state?.scopeMissing ?? isSubagent;
    this.justCompacted = state?.justCompacted ?? false;
    this.#openCompaction = state?.open;
    this.#lastCompaction = state?.lastCompaction;
  }

  getRuleState(rule: Rule): RuleContextState | undefined {
    const ruleState = this.#ruleStatesById.get(rule.id);
    return ruleState?.text === rule.text ? ruleState : undefined;
  }

  containsRule(rule: Rule): boolean {
    return this.getRuleState(rule)?.verdict === "kept";
  }

  /**
   * Returns the `activeRules` that are not in the context. It runs on every prompt and model call, so the usual empty
   * result is cached.
   */
  getMissingRules(activeRules: readonly Rule[]): Rule[] {
    if (activeRules === this.#rulesAllInContext) return [];
    const missingRules = activeRules.filter((rule) => !this.containsRule(rule));
    if (missingRules.length === 0) this.#rulesAllInContext = activeRules;
    return missingRules;
  }

  needsPin(rule: Rule): boolean {
    return !this.containsRule(rule) && !this.#omittedRuleIds.has(rule.id);
  }

  /** Marks `rules` as present verbatim in the context. */
  addRules(rules: readonly Rule[], resentWith?: string): void {
    for (const rule of rules) this.#markRuleKept(rule, resentWith);
  }

  /** Records that the rule file or system prompt `source` was added to the context, replacing its previous version. */
  loadDocumentRules(rules: readonly Rule[], source: string, isResent: boolean): void {
    for (const ruleState of this.#ruleStatesById.values())
      if (ruleState.resentWith === source) ruleState.resentWith = undefined;
    this.addRules(rules, isResent ? source : undefined);
    const ids = new Set(rules.map(({ id }) => id));
    for (const ruleVerdict of this.#openCompaction?.verdicts ?? []) {
      if (ids.has(ruleVerdict.rule.id)) Object.assign(ruleVerdict, RESENT_VERDICT);
    }
  }

  /**
   * Records that the harness did not resend the rule files `sources` after the last compaction. If that compaction is
   * still open, their rules are classified like any other. Otherwise they are `dropped`, so the next pin has them.
   */
  recordMissingRuleFiles(sources: readonly string[]): void {
    const missingIds = new Set<string>();
    for (const [id, { text, resentWith }] of this.#ruleStatesById) {
      if (resentWith === undefined || !sources.includes(resentWith)) continue;
      this.#ruleStatesById.set(id, { text, verdict: "dropped", lostAt: this.#lastCompaction });
      this.#rulesAllInContext = undefined;
      missingIds.add(id);
    }
    const { verdicts = [], context = {} } = this.#openCompaction ?? {};
    const missingVerdicts = verdicts.filter(({ rule }) => missingIds.has(rule.id));
    for (const ruleVerdict of missingVerdicts) Object.assign(ruleVerdict, { verdict: "unknown", resent: undefined });
    this.#classifyRules(missingVerdicts, context);
  }

  /** Marks each missing rule that `text` quotes verbatim as present in the context, and returns those rules. */
  restoreQuotedRules(text: string, activeRules: readonly Rule[]): Rule[] {
    const missingRules = this.getMissingRules(activeRules);
    const quotedRules = missingRules.length === 0 ? [] : findVerbatimRules(missingRules, text);
    this.addRules(quotedRules);
    return quotedRules;
  }

  /** Records that a hook or an SDK wrapper added `text`, which may be a pin, to the context. */
  recordInjectedText(text: string, activeRules: readonly Rule[]): void {
    const restoredIds = new Set(this.restoreQuotedRules(text, activeRules).map(({ id }) => id));
    const isPinText = containsPin(text);
    if (isPinText) {
      this.scopeMissing = false;
      for (const rule of activeRules) if (!this.containsRule(rule)) this.#omittedRuleIds.add(rule.id);
    }
    if (!this.#openCompaction || !(isPinText || restoredIds.size > 0)) return;
    for (const ruleVerdict of this.#openCompaction.verdicts)
      if (restoredIds.has(ruleVerdict.rule.id)) ruleVerdict.repinned = true;
    this.#openCompaction.pin.count += restoredIds.size;
    if (!isPinText) return;
    this.#openCompaction.pin.tokens += estimateTokens(text);
    const history = measurePinHistory(text);
    if (history.count > 0) this.#openCompaction.history = history;
  }

  startCompaction(event: CompactionEvent, activeRules: readonly Rule[], header: FindingHeader, index: number): void {
    const { trigger, tokensBefore, tokensAfter, summary, retained = [], hidden } = event;
    // An SDK wrapper reports the system prompt of the new request as retained text.
    const retainedSystemRules = new Set(
      findRetainedRules(
        activeRules.filter(({ origin }) => origin === "system"),
        retained,
      ),
    );
    // A rule that was never in this context gets no verdict, because the compaction cannot have dropped it.
    const verdicts = activeRules.flatMap((rule) => {
      const ruleState = this.getRuleState(rule);
      if (!ruleState) return [];
      const isResent = ruleState.resentWith !== undefined || retainedSystemRules.has(rule);
      if (isResent) this.#markRuleKept(rule);
      return {
        rule,
        ...(isResent ? RESENT_VERDICT : { verdict: "unknown" as const, evidence: "" }),
        repinned: false,
        lostEarlier: ruleState.lostAt,
      };
    });
    const fileRules = verdicts.flatMap((verdict) =>
      "resent" in verdict && verdict.rule.origin === "file" ? verdict.rule : [],
    );
    this.#lastCompaction = { seq: header.seq, turn: header.turn, index };
    this.#openCompaction = {
      place: header,
      index,
      trigger,
      tokensBefore,
      tokensAfter,
      verdicts,
      pin: { count: 0, tokens: 0 },
      context:
        fileRules.length === 0
          ? undefined
          : { summary, hidden, retained: findRetainedRules(fileRules, retained).map(({ text }) => text) },
    };
    this.#omittedRuleIds.clear();
    this.scopeMissing = true;
    this.justCompacted = true;
    this.#classifyRules(verdicts, { summary, retained, hidden });
  }

  get isCompacted(): boolean {
    return this.justCompacted || this.#lastCompaction !== undefined;
  }

  /** Classifies the rules of the open compaction whose verdict is not yet `kept` against `context`. */
  classifyCompactionRules(context: SurvivingContext): void {
    const compaction = this.#openCompaction;
    if (!compaction) return;
    compaction.context &&= { ...compaction.context, hidden: false, ...context };
    this.#classifyRules(compaction.verdicts, context);
  }

  #classifyRules(verdicts: OpenCompaction["verdicts"], context: SurvivingContext): void {
    if (!this.#openCompaction) return;
    const { place: header, index } = this.#openCompaction;
    const undecided = verdicts.filter(({ verdict }) => verdict !== "kept");
    if (undecided.length === 0) return;
    const results = evaluateRules(
      undecided.map(({ rule }) => rule),
      context,
    );
    for (const [ruleIndex, ruleVerdict] of undecided.entries()) {
      const result = results[ruleIndex];
      if (!result || (ruleVerdict.verdict === "reworded" && result.verdict !== "kept")) continue;
      ruleVerdict.verdict = result.verdict;
      ruleVerdict.evidence = result.evidence;
      const ruleState = this.getRuleState(ruleVerdict.rule);
      if (!ruleState || ruleVerdict.repinned) continue;
      ruleState.verdict = result.verdict;
      this.#rulesAllInContext = undefined;
      const currentCompaction = { seq: header.seq, turn: header.turn, index };
      ruleState.lostAt = isLostVerdict(result.verdict) ? (ruleVerdict.lostEarlier ?? currentCompaction) : undefined;
    }
  }

  closeCompaction(timeline: Timeline): void {
    if (!this.#openCompaction) return;
    const {
      place: header,
      verdicts,
      history = { count: 0, tokens: 0 },
      context: _context,
      ...details
    } = this.#openCompaction;
    this.#openCompaction = undefined;
    const copyVerdictFields = ({ rule, verdict, evidence, repinned, resent }: JudgedRule): JudgedRule => ({
      rule,
      verdict,
      evidence,
      repinned,
      ...(resent && { resent }),
    });
    timeline.findings.push({
      type: "compaction",
      ...header,
      ...details,
      history,
      verdicts: verdicts.map(copyVerdictFields),
    });
    const losses = verdicts.filter(({ verdict, lostEarlier }) => isLostVerdict(verdict) && !lostEarlier);
    const compaction = { seq: header.seq, turn: header.turn, index: details.index };
    for (const loss of losses) {
      timeline.findings.push({
        type: "dropped",
        ...timeline.createFindingHeader(header.time, header.agent),
        ...copyVerdictFields(loss),
        compaction,
      });
    }
    const restoredRules = losses.filter(({ repinned }) => repinned);
    if (restoredRules.length === 0 || timeline.state.hasAnnouncedRestoration) return;
    timeline.state.hasAnnouncedRestoration = true;
    timeline.notices.push(describeRestoredRules(restoredRules));
  }

  toJSON(): ThreadContextState {
    return {
      standings: [...this.#ruleStatesById],
      leftOut: [...this.#omittedRuleIds],
      scopeMissing: this.scopeMissing,
      justCompacted: this.justCompacted,
      open: this.#openCompaction,
      lastCompaction: this.#lastCompaction,
    };
  }

  /**
   * Deletes the state of rules that are not in `activeRules`, so that memory use is bounded like that of `RuleStore`.
   */
  pruneInactiveRules(activeRules: readonly Rule[]): void {
    if (this.#ruleStatesById.size + this.#omittedRuleIds.size <= 2 * activeRules.length) return;
    this.#rulesAllInContext = undefined;
    const ids = new Set(activeRules.map(({ id }) => id));
    for (const collection of [this.#ruleStatesById, this.#omittedRuleIds])
      for (const id of collection.keys()) if (!ids.has(id)) collection.delete(id);
  }

  #markRuleKept(rule: Rule, resentWith?: string): void {
    this.#rulesAllInContext = undefined;
    resentWith ??= this.getRuleState(rule)?.resentWith;
    this.#ruleStatesById.set(rule.id, { text: rule.text, verdict: "kept", resentWith });
  }
}

function describeRestoredRules(restoredRules: readonly JudgedRule[]): string {
  const text = restoredRules[0]?.rule.text.replace(/\s+/g, " ") ?? "";
  const quoted = `"${text.length > 80 ? `${text.slice(0, 79)}…` : text}"`;
  const overflowSuffix = restoredRules.length > 1 ? ` and ${restoredRules.length - 1} more` : "";
  return `ConstraintGuard restored ${restoredRules.length > 1 ? "rules" : "a rule"} lost in compaction: ${quoted}${overflowSuffix}`;
}
