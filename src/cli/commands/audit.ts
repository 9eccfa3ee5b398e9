import { statSync } from "node:fs";
import { join } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import type { SessionAudit, SkippedFile } from "../../audit/audit-data.ts";
import { auditBatch } from "../../audit/batch/audit-batch.ts";
import { type GateThresholds, getGateFailures } from "../../audit/gates.ts";
import { Redactor } from "../../audit/redact.ts";
import type { auditSpanFile } from "../../audit/span-files/audit-spans.ts";
import { ConstraintGuardError, getErrorMessage } from "../../errors.ts";
import { formatAudit } from "../../report/terminal.ts";
import { writeFileAtomic } from "../../system/files.ts";
import { getUserDirectories } from "../../system/user-directories.ts";
import { createAuditWorker, openCacheLocation } from "../audit-runtime.ts";
import { runWithReducedHeapGrowth } from "../heap-growth.ts";
import { createNumberParser } from "../input.ts";
import { openFile } from "../open-file.ts";
import { EXIT_GATE_FAILED, printJson, printNote, printWarning } from "../output.ts";
import { endProgress, startProgress } from "../progress.ts";
import { parseSince } from "../since.ts";
import {
  addTranscriptOptions,
  assertProjectExists,
  findTranscriptFiles,
  printSkippedFile,
  type TranscriptFlags,
} from "../transcript-options.ts";

interface AuditFlags extends GateThresholds, TranscriptFlags {
  json?: boolean;
  html?: string;
  open?: boolean;
  /** In epoch milliseconds. */
  since?: number;
  redact?: boolean;
  rulesFrom?: string[];
  cache: boolean;
  jobs?: number;
}

interface AuditResults {
  sessions: SessionAudit[];
  skipped: SkippedFile[];
  /** The serialized `SessionTimeline` of each session. It is empty unless a report is written. */
  timelines: string[];
}

const MAX_THREAD_COUNT = 64;

export function defineCommand(command: Command): void {
  command
    .argument("[paths...]", "transcripts, directories or OTLP span files (default: this project's sessions)")
    .option("--json", "print JSON")
    .option("--html <file>", "also write a self-contained report")
    .option("--open", "open the report in the browser; without --html it is written to the state directory")
    .option(
      "--since <time>",
      "only sessions active since a date (2027-01-31) or within a duration (30m, 12h, 7d, 2w, 3mo); each is reported whole",
      parseSince,
    )
    .option(
      "--rules-from <file>",
      "code or a policy that has the text of the rules in a span file; repeatable",
      (file: string, files: string[] = []) => [...files, file],
    )
    .option("--redact", "replace rule text, commands, paths and names, so that the output is safe to share")
    .option("--no-cache", "neither read nor write cached results")
    .option("--jobs <n>", "the number of threads (default: up to 4, by the size of the input)", parseThreadCount);
  addTranscriptOptions(command)
    .option("--min-retention <ratio>", "gate: share of rules that survive compactions", createNumberParser(1))
    .option("--max-violations <n>", "gate: total number of violations", createNumberParser())
    .option("--max-waste <ratio>", "gate: share of tool-result tokens that is proven waste", createNumberParser(1))
    .option("--max-drift <points>", "gate: drift score of the worst session", createNumberParser())
    .action(runAudit);
}

function parseThreadCount(value: string): number {
  if (/^\d+$/.test(value) && Number(value) >= 1 && Number(value) <= MAX_THREAD_COUNT) return Number(value);
  throw new InvalidArgumentError(`Expected an integer from 1 to ${MAX_THREAD_COUNT}.`);
}

async function runAudit(paths: string[], flags: AuditFlags): Promise<void> {
  if (flags.html !== undefined) assertNotTranscriptPath(flags.html);
  assertProjectExists(flags);
  const files = findRecentTranscripts(paths, flags);
  const reportFile = flags.html ?? (flags.open ? join(getUserDirectories().state, "report.html") : undefined);
  const results = await runWithReducedHeapGrowth(() => auditFiles(files, { ...flags, html: reportFile }));
  const { sessions, skipped } = results;
  if (flags.since !== undefined && sessions.length + skipped.length === 0)
    throw new ConstraintGuardError(
      "invalid_input",
      `no session was active since ${new Date(flags.since).toISOString()} (--since)`,
    );

  // Several sessions are serialized one at a time, and a single one, which can be huge, in smaller parts.
  if (flags.json) printJson(skipped.length > 0 ? { sessions, skipped } : { sessions }, sessions.length > 1 ? 2 : 4);
  else if (sessions.length > 0)
    process.stdout.write(`${formatAudit(sessions, skipped, process.stdout.hasColors?.() === true)}\n`);
  if (reportFile !== undefined) await writeReport(reportFile, results, flags);
  const failures = getGateFailures(sessions, flags);
  for (const failure of failures) process.stderr.write(`gate failed: ${failure}\n`);
  if (skipped.length > 0) process.exitCode = 1;
  else if (failures.length > 0) process.exitCode = EXIT_GATE_FAILED;
}

async function writeReport(file: string, results: AuditResults, { redact = false, open }: AuditFlags): Promise<void> {
  const { renderPage } = await import("../../report/html.ts");
  writeFileAtomic(file, renderPage({ ...results, redacted: redact }), redact ? undefined : 0o600);
  printNote(
    `wrote ${file}${redact ? "" : "; it contains text from the transcripts, so use --redact for a shareable report"}`,
  );
  if (open) await openFile(file);
}

function findRecentTranscripts(paths: string[], flags: AuditFlags): string[] {
  const { since } = flags;
  // A missing file is kept, so that opening it reports the error.
  return findTranscriptFiles(paths, flags).filter(
    (file) => since === undefined || (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? since) >= since,
  );
}

async function auditFiles(files: string[], flags: AuditFlags): Promise<AuditResults> {
  const { harness, project, html, redact, since } = flags;
  const cache = flags.cache ? openCacheLocation() : undefined;
  // A cached result has a timeline even without `html`, so that a later run can write a report from it.
  const timelineForm = html !== undefined && redact ? "redacted" : html !== undefined || cache ? "full" : undefined;
  const fileResults = await auditBatch(
    { files, harness, project, cache, timeline: timelineForm },
    {
      createWorker: createAuditWorker,
      threadCount: flags.jobs,
      onRead: (transcripts) => startProgress("Auditing", transcripts),
    },
  ).finally(endProgress);

  const results: AuditResults = { sessions: [], skipped: [], timelines: [] };
  const redactor = redact ? new Redactor() : undefined;
  const addSession = (audit: SessionAudit, timeline: string | undefined): void => {
    // Copying a file updates its modification time, so a recent file can contain an old session.
    if (since !== undefined && Date.parse(audit.ended ?? audit.started ?? "") < since) return;
    results.sessions.push(redactor?.redactSession(audit) ?? audit);
    if (html !== undefined && timeline !== undefined) results.timelines.push(timeline);
  };
  let auditSpans: SpanFileAuditor | undefined;
  for (const [file, result] of fileResults) {
    try {
      if (!result) {
        auditSpans ??= await loadSpanFileAuditor(flags);
        for (const { audit, timeline } of auditSpans(file))
          addSession(audit, timeline && JSON.stringify(timeline.buildTimeline()));
        continue;
      }
      for (const warning of result.warnings) printWarning(warning);
      if (!result.audit) throw new Error(result.error);
      addSession(result.audit, result.timeline);
    } catch (error) {
      if (files.length === 1) throw error;
      const skipped = { file, error: getErrorMessage(error) };
      results.skipped.push(redactor?.redactSkippedFile(skipped) ?? skipped);
      printSkippedFile(file, error);
    }
  }
  return results;
}

type SpanFileAuditor = (file: string) => ReturnType<typeof auditSpanFile>;

async function loadSpanFileAuditor({
  project = ".",
  rulesFrom = [],
  html,
  redact,
}: AuditFlags): Promise<SpanFileAuditor> {
  const { auditSpanFile } = await import("../../audit/span-files/audit-spans.ts");
  const { TimelineRecorder } = await import("../../audit/timeline.ts");
  const { createRuleResolver } = await import("./rules/rule-sources.ts");
  const resolveRule = createRuleResolver(project, rulesFrom);
  return (file) =>
    auditSpanFile(file, {
      resolveRule,
      createTimeline: () => (html === undefined ? undefined : new TimelineRecorder(redact === true)),
    });
}

/**
 * Throws if `file` has a transcript extension. `cg audit --html *.jsonl` would otherwise overwrite the first transcript
 * with the report.
 */
function assertNotTranscriptPath(file: string): void {
  if (!/\.(jsonl?|zst)$/i.test(file)) return;
  throw new ConstraintGuardError(
    "invalid_input",
    `--html requires the output path of the report, but ${file} has a transcript extension`,
  );
}
