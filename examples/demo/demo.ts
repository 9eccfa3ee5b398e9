import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace";
import { createGuard } from "constraintguard";
import { startTelemetry } from "constraintguard/exporters";
import { AuditRecorder } from "../../src/audit/audit.ts";
import type { SessionAudit } from "../../src/audit/audit-data.ts";
import { TimelineRecorder } from "../../src/audit/timeline.ts";
import { renderPage } from "../../src/report/html.ts";
import { type AgentRunLog, PROMPTS, runAgent } from "./agent.ts";
import { formatSpanTree } from "./span-tree.ts";

function printRunLog(
  title: string,
  { ruleInRequest, commands, writtenPaths }: AgentRunLog,
  spanLines: string[] = [],
): void {
  const firstMissingIndex = ruleInRequest.indexOf(false);
  const callCount = ruleInRequest.length;
  const ruleStatus =
    firstMissingIndex < 0
      ? `kept: in all ${callCount} model requests`
      : `LOST: gone from model request ${firstMissingIndex + 1} of ${callCount} on`;
  const lines = [
    `The rule was ${ruleStatus}`,
    `The agent ran: ${commands.join("; ")}`,
    `It wrote: ${writtenPaths.join(", ")}`,
  ];
  console.log(`\n${title}\n`);
  for (const line of spanLines.length > 0 ? [...spanLines, "", ...lines] : lines) console.log(`  ${line}`.trimEnd());
}

export async function runDemo(reportFile: string): Promise<void> {
  console.log("A real LangChain agent with its real summarization middleware. The model is scripted: it keeps a rule");
  console.log(
    `that it can see, and no other.\n\nThe user says: ${PROMPTS.map((prompt) => `"${prompt}"`).join(" Later: ")}`,
  );

  const exporter = new InMemorySpanExporter();
  const telemetry = startTelemetry({
    serviceName: "constraintguard-demo",
    spanProcessors: [new SimpleSpanProcessor({ exporter })],
  });
  const root = mkdtempSync(join(tmpdir(), "constraintguard-demo-"));
  const sessions: SessionAudit[] = [];
  const timelines: string[] = [];
  try {
    printRunLog("1. Without the guard", await runAgent(root, "unguarded"));

    for (const [mode, title] of [
      ["observe", '2. With mode: "observe", which shows what goes wrong and changes nothing'],
      ["enforce", "3. With the guard"],
    ] as const) {
      const audit = new AuditRecorder();
      const timeline = new TimelineRecorder(false);
      const guard = createGuard({
        mode,
        root,
        contract: { taskId: "fix-retry", allowedPaths: ["src/**"], protectedPaths: [".env"] },
        onFinding(finding) {
          audit.recordFinding(finding);
          timeline.recordFinding(finding);
        },
      });
      const id = `demo-${mode}`;
      const startTime = Date.now();
      const runLog = await runAgent(root, id, guard);
      await telemetry.flush();
      printRunLog(title, runLog, formatSpanTree(exporter.getFinishedSpans()));
      exporter.reset();

      const report = guard.report(id);
      if (!report) throw new Error(`guard.report() returned undefined for conversation ID "${id}"`);
      sessions.push(audit.buildAudit({ id, file: "", harness: "langchain", startTime }, report));
      timelines.push(JSON.stringify(timeline.buildTimeline()));
    }
  } finally {
    rmSync(root, { recursive: true, force: true });
    await telemetry.shutdown();
  }
  writeFileSync(reportFile, renderPage({ sessions, timelines, skipped: [], redacted: false }));
  console.log(`\nRuns 2 and 3 as a report: ${reportFile}\nAudit a session of your own: npm start -- TRANSCRIPT`);
}
