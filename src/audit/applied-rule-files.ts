import type { AgentEvent, Rule } from "../events.ts";
import type { Finding } from "../findings.ts";
import type { RuleFile } from "../harnesses/rule-files.ts";

/**
 * Adds the project's present rule files to the events of a transcript that records none. The transcript does not show
 * whether the agent had their rules, so the rules are checked but get no verdict.
 */
export class RuleFileApplier {
  /** The sources of the files that were applied to this session or to its parent. */
  readonly appliedSources: string[];
  readonly #emitEvent: (event: AgentEvent) => void;
  readonly #readRuleFiles: (() => RuleFile[]) | undefined;
  /** The events before the first model call or tool call. They show whether the transcript records its rule files. */
  #bufferedEvents: AgentEvent[] | undefined;
  /** The applied sources that no recorded file has superseded. */
  readonly #activeSources: Set<string | undefined>;

  /** Without `readRuleFiles`, no file is applied. */
  constructor(
    emitEvent: (event: AgentEvent) => void,
    readRuleFiles: (() => RuleFile[]) | undefined,
    inheritedSources: readonly string[] = [],
  ) {
    this.#emitEvent = emitEvent;
    this.#readRuleFiles = readRuleFiles;
    this.#bufferedEvents = readRuleFiles && [];
    this.appliedSources = [...inheritedSources];
    this.#activeSources = new Set(inheritedSources);
  }

  processEvent(event: AgentEvent): void {
    if (this.#bufferedEvents) {
      this.#bufferedEvents.push(event);
      if (event.type === "model_call" || event.type === "tool_call") this.flushEvents();
      return;
    }
    // A session that is resumed in a newer version of the harness starts to record its rule files.
    if (this.#activeSources.size > 0 && isStartupRuleFile(event)) {
      for (const source of this.appliedSources) this.#emitRuleFile({ source, text: "" }, event.time);
      this.#activeSources.clear();
    }
    this.#emitEvent(event);
  }

  /** Emits the buffered events. The rule files precede them, so that the first prompt can revoke a rule. */
  flushEvents(): void {
    const events = this.#bufferedEvents ?? [];
    this.#bufferedEvents = undefined;
    if (events[0] && !events.some(isStartupRuleFile)) {
      for (const file of this.#readRuleFiles?.() ?? []) {
        this.appliedSources.push(file.source);
        this.#activeSources.add(file.source);
        this.#emitRuleFile(file, events[0].time);
      }
    }
    for (const event of events) this.#emitEvent(event);
  }

  /** Returns `finding` without any claim about whether an applied rule was in the context. */
  removeAppliedVerdicts(finding: Finding): Finding {
    if (this.#activeSources.size === 0) return finding;
    const isApplied = ({ origin, source }: Rule): boolean => origin === "file" && this.#activeSources.has(source);
    if (finding.type === "compaction")
      return { ...finding, verdicts: finding.verdicts.filter(({ rule }) => !isApplied(rule)) };
    return finding.type === "violation" && isApplied(finding.rule) ? { ...finding, verdict: "unknown" } : finding;
  }

  #emitRuleFile(file: RuleFile, time: number): void {
    this.#emitEvent({ type: "instructions", time, origin: "file", resent: true, ...file });
  }
}

/** A nested rule file is not resent. Some harness versions record those files but not the ones loaded at startup. */
function isStartupRuleFile(event: AgentEvent): boolean {
  return event.type === "instructions" && event.origin === "file" && event.resent;
}
