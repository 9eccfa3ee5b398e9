import type { Command } from "commander";
import { DEFAULT_ENDPOINT, resolveExportSettings } from "../../../../exporters/settings.ts";
import { openConversations, type ReplayCallbacks } from "../../../../exporters/transcript/conversation-spans.ts";
import type { TraceCounts, TraceOptions } from "../../../../exporters/transcript/export-traces.ts";
import { createAgentFileFinder, createResponseClaimer } from "../../../audit/response-claims.ts";
import { ResponseRegistry } from "../../../audit/response-registry.ts";
import { ConstraintGuardError } from "../../../errors.ts";
import { formatUrlForDisplay } from "../../../system/user-config.ts";
import { formatCount } from "../../../util/format.ts";
import { runWithReducedHeapGrowth } from "../../heap-growth.ts";
import { printJson, printLine, printNote, printWarning } from "../../output.ts";
import { endProgress, startProgress } from "../../progress.ts";
import {
  addTranscriptOptions,
  assertProjectExists,
  findTranscriptFiles,
  printSkippedFile,
  type TranscriptFlags,
} from "../../transcript-options.ts";

interface TraceFlags extends Omit<TraceOptions, "send">, TranscriptFlags {
  endpoint?: string;
  json?: boolean;
}

export function defineCommand(command: Command): void {
  command
    .argument("[paths...]", "transcript files or directories (default: this project's sessions)")
    .option("--endpoint <url>", `base URL of the collector (default: the environment, cg config, ${DEFAULT_ENDPOINT})`)
    .option("--out <file>", "write OTLP JSON, and send only if --endpoint is given too; .jsonl gives JSON Lines")
    .option("--shift-to-now", "shift each session's timestamps so that it ends now, for backends that ignore old spans")
    .option("--resend", "also send the spans that were already sent to this endpoint");
  addTranscriptOptions(command).option("--json", "print the counts as JSON").action(runTraceExport);
}

async function runTraceExport(paths: string[], flags: TraceFlags): Promise<void> {
  const { endpoint, out, harness, project } = flags;
  const shouldSend = out === undefined || endpoint !== undefined;
  const settings = resolveExportSettings(process.env, { endpoint, fallback: DEFAULT_ENDPOINT });
  if (out === "-")
    throw new ConstraintGuardError("invalid_input", "--out requires a file name; for a pipe, use /dev/stdout");
  assertProjectExists(flags);
  const files = findTranscriptFiles(paths, flags);
  const replayCallbacks: ReplayCallbacks = {
    harness,
    project,
    responses: new ResponseRegistry(createAgentFileFinder(files), createResponseClaimer()),
    onWarning: printWarning,
    onError(file, error) {
      if (files.length === 1) throw error;
      printSkippedFile(file, error);
      process.exitCode = 1;
    },
  };
  const conversations = await openConversations(files, replayCallbacks);
  if (conversations.length === 0) throw new ConstraintGuardError("invalid_input", "no transcript could be read");
  const { STACK_RETENTION_DAYS, TraceExport } = await import("../../../../exporters/transcript/export-traces.ts");
  const traceExport = new TraceExport(settings, {
    ...flags,
    send: shouldSend,
  });
  startProgress("Exporting", files);
  try {
    await runWithReducedHeapGrowth(() => traceExport.exportConversations(conversations, replayCallbacks)).finally(
      endProgress,
    );
  } catch (error) {
    // `EPIPE` means that the consumer, such as `head`, closed the pipe early, which is not an error.
    if (!shouldSend && ((error as Error).cause as NodeJS.ErrnoException | undefined)?.code === "EPIPE") return;
    throw error;
  }
  const { counts, rejectionMessage } = traceExport;
  const displayedUrl = shouldSend && settings.traces ? formatUrlForDisplay(settings.traces.url) : undefined;
  printTraceCounts(counts, flags, displayedUrl);
  if (counts.too_old > 0) {
    const advice = flags.shiftToNow ? "" : "; run again with --shift-to-now to send them with current times";
    printWarning(
      `${formatCount(counts.too_old, "span")} older than ${STACK_RETENTION_DAYS} days will not show in the bundled dashboard stack${advice}`,
    );
  }
  if (counts.rejected === 0) return;
  const message = `${displayedUrl} rejected ${formatCount(counts.rejected, "span")}: ${rejectionMessage}`;
  throw new ConstraintGuardError("export_failed", message);
}

function printTraceCounts(counts: TraceCounts, { out, json }: TraceFlags, endpoint: string | undefined): void {
  const sessions = formatCount(counts.sessions, "session");
  if (json) printJson({ ...counts, endpoint, out });
  else {
    // This message goes to stderr, because `out` can be /dev/stdout.
    if (out !== undefined) printNote(`wrote ${formatCount(counts.spans, "span")} of ${sessions} to ${out}`);
    if (endpoint) printLine(`Sent ${formatCount(counts.sent, "span")} of ${sessions} to ${endpoint}.`);
    if (counts.already_sent > 0)
      printNote(`skipped ${formatCount(counts.already_sent, "span")} sent before; --resend sends all`);
    if (counts.unsampled > 0) printNote(`OTEL_TRACES_SAMPLER excluded ${formatCount(counts.unsampled, "span")}`);
  }
}
