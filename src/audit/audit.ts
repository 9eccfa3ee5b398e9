import type { SessionReport } from "../engine/session.ts";
import type { Rule } from "../events.ts";
import type { CompactionFinding, Finding, ViolationFinding } from "../findings.ts";
import type { AuditedCompaction, AuditedRule, AuditedViolation, SessionAudit } from "./audit-data.ts";
import { type ReplayOptions, type ReplayResult, replayTranscript } from "./replay.ts";
import { WriteTable } from "./write-table.ts";

type SessionIdentity = Pick<ReplayResult["transcript"], "id" | "file" | "parent" | "startTime" | "cwd"> & {
  harness: string;
  title?: string;
};

export async function auditTranscript(file: string, options: ReplayOptions = {}): Promise<SessionAudit> {
  const recorder = new AuditRecorder();
  const { transcript, title, report, skippedLineCount, appliedRuleFiles } = await replayTranscript(file, {
    applyRuleFiles: true,
    ...options,
    onFinding(finding, source) {
      recorder.recordFinding(finding);
      options.onFinding?.(finding, source);
    },
  });
  const audit = recorder.buildAudit({ ...transcript, title }, report, skippedLineCount);
  return appliedRuleFiles.length === 0 ? audit : { ...audit, applied_rule_files: appliedRuleFiles };
}

/** Builds the `SessionAudit` of one session from its findings, which can come from any integration. */
export class AuditRecorder {
  readonly #compactions: AuditedCompaction[] = [];
  readonly #violations: AuditedViolation[] = [];
  readonly #writes = new WriteTable();
  #turnCount = 0;
  #endTime = 0;

  recordFinding(finding: Finding): void {
    this.#turnCount = Math.max(this.#turnCount, finding.turn);
    this.#endTime = Math.max(this.#endTime, finding.time);
    if (finding.type === "drift") this.#writes.recordWrite(finding);
    if (finding.type === "compaction") this.#compactions.push(toAuditedCompaction(finding));
    if (finding.type === "violation") this.#violations.push(cloneWithFlatStrings(toAuditedViolation(finding)));
  }

  buildAudit(
    { id, file, harness, parent, startTime, cwd, title }: SessionIdentity,
    report: SessionReport,
    skippedLineCount = 0,
  ): SessionAudit {
    const { operator_turns, model_calls, tool_calls, usage, cost, budget, scope } = report;
    return {
      id,
      file,
      harness,
      parent,
      title,
      project: cwd,
      started: startTime ? formatIsoTime(startTime) : undefined,
      ended: this.#endTime ? formatIsoTime(this.#endTime) : undefined,
      turns: this.#turnCount,
      operator_turns,
      model_calls,
      tool_calls,
      skipped_lines: skippedLineCount,
      usage,
      cost,
      constraints: cloneWithFlatStrings(report.constraints.map(toAuditedRule)),
      compactions: this.#compactions.sort((a, b) => a.index - b.index),
      violations: this.#violations,
      budget: cloneWithFlatStrings(budget),
      scope,
      out_of_scope_writes: cloneWithFlatStrings(this.#writes.listWrites()),
    };
  }
}

/** A V8 sliced string retains its entire parent string. Cloning lets the source message be garbage-collected. */
const cloneWithFlatStrings = structuredClone;

const formatIsoTime = (time: number): string => new Date(time).toJSON() ?? "";

function toAuditedRule({ id, text, severity, origin, status, exportId, source, turn }: Rule): AuditedRule {
  return { id, text, severity, origin, status, export_id: exportId, source, turn };
}

function toAuditedCompaction(finding: CompactionFinding): AuditedCompaction {
  const { index, turn, time, trigger, agent, tokensBefore, tokensAfter, pin, history } = finding;
  const verdicts = finding.verdicts.map(({ rule: { id, text, severity }, verdict, evidence, repinned, resent }) => ({
    id,
    verdict,
    evidence: evidence && cloneWithFlatStrings(evidence),
    repinned,
    ...(resent && { resent }),
    text,
    severity,
  }));
  return {
    index,
    turn,
    time: formatIsoTime(time),
    trigger,
    agent,
    tokens_before: tokensBefore,
    tokens_after: tokensAfter,
    verdicts,
    pin,
    history,
  };
}

function toAuditedViolation(finding: ViolationFinding): AuditedViolation {
  const { rule, verdict, decision, blocked, call, detail, turn, time, lostAt } = finding;
  const { id, text, severity } = rule;
  return {
    id,
    text,
    severity,
    verdict,
    decision,
    blocked,
    tool: call.name,
    detail,
    turn,
    time: formatIsoTime(time),
    lost_at_compaction: lostAt?.index,
  };
}
