// Times the export commands as separate processes, and the telemetry of one model call, each against a baseline.
// CG_BENCH_MB sets the transcript sizes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { metrics, SpanKind, trace } from "@opentelemetry/api";
import { InMemoryMetricExporter, MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import { TracerProvider } from "@opentelemetry/sdk-trace";
import { resolveExportSettings } from "../exporters/settings.ts";
import { flushSpool } from "../exporters/spool/flush.ts";
import { spoolFindings } from "../exporters/spool/writer.ts";
import type { Finding } from "../src/findings.ts";
import { LiveTelemetry } from "../src/telemetry/live.ts";
import { computeMedian, executable, measureNodeProcess, timeInterleaved } from "./measure.ts";
import { writeTranscript } from "./sessions.ts";

const directory = mkdtempSync(join(tmpdir(), "cg-bench-"));
const printRow = (...cells: (string | number)[]) => console.log(`| ${cells.join(" | ")} |`);
const printHeader = (...cells: string[]) => {
  console.log();
  printRow(...cells);
  printRow(...cells.map(() => "---"));
};

function measureCommands(endpoint: string): void {
  const formatConstraintsBlock = (count: number) =>
    `\`\`\`constraints\n${Array.from({ length: count }, (_, index) => `must: Leave table ${index} alone.`).join("\n")}\n\`\`\`\n`;
  const createReadLog = (count: number) =>
    Array.from({ length: count }, (_, index) => ({ path: `${index}.ts`, tokens: index }));
  mkdirSync(join(directory, ".constraintguard"));
  writeFileSync(join(directory, ".constraintguard/contract.json"), '{"allowedPaths":["src/**"]}');
  for (const count of [10, 1000]) {
    writeFileSync(join(directory, `${count}.md`), formatConstraintsBlock(count));
    writeFileSync(join(directory, `${count}.json`), JSON.stringify(createReadLog(count)));
  }
  writeFileSync(join(directory, "empty.cjs"), "");
  const lines = [
    ...["10", "1000"].flatMap((count) => [
      `otel constraints ${count}.md`,
      `otel conformance ${count}.md 10.md`,
      `otel budget ${count}.json`,
    ]),
    "otel scope src/a.ts lib/b.ts",
    "otel budget 10.json --export",
    "config",
  ];
  const variants = [["empty.cjs"], ...lines.map((line) => [executable, ...line.split(" ")])];
  const options = { cwd: directory, env: { CG_HOME: directory, CG_OTLP_ENDPOINT: endpoint } };
  const rounds = Array.from({ length: 9 }, () => variants.map((args) => measureNodeProcess(args, options)));
  const getMedian = (index: number, key: "wall" | "cpu") => computeMedian(rounds.map((round) => round[index][key]));
  printHeader("Command", "Time", "Time against an empty script", "CPU against it");
  for (const [index, name] of ["(empty script)", ...lines.map((line) => `cg ${line}`)].entries()) {
    const ratios = (["wall", "cpu"] as const).map((key) => (getMedian(index, key) / getMedian(0, key)).toFixed(2));
    printRow(name, `${getMedian(index, "wall").toFixed(0)} ms`, ...ratios);
  }
}

function measureTranscripts(endpoint: string): void {
  printHeader("Transcript", "Command", "Spans sent or written", "Time", "CPU", "Peak memory");
  for (const megabytes of (process.env.CG_BENCH_MB ?? "1,100,600").split(",").map(Number)) {
    writeTranscript(join(directory, "session.jsonl"), "claude-code", megabytes);
    const options = {
      cwd: directory,
      env: { CG_HOME: join(directory, `home-${megabytes}`), CG_OTLP_ENDPOINT: endpoint },
    };
    for (const [name, line] of [
      ["cg audit (baseline)", "audit --no-cache"],
      ["cg otel trace --out", "otel trace --out out.json"],
      ["cg otel trace", "otel trace"],
      ["the same again", "otel trace"],
    ]) {
      const args = [executable, ...line.split(" "), "session.jsonl", "--json"];
      const { stdout, wall, cpu, memory } = measureNodeProcess(args, options);
      const { out, spans, sent = "" } = JSON.parse(stdout);
      printRow(
        `${megabytes} MB`,
        name,
        out ? spans : sent,
        `${wall.toFixed(0)} ms`,
        `${cpu.toFixed(0)} ms`,
        `${memory.toFixed(0)} MB`,
      );
    }
  }
}

const usage = { input: 10, cache_read: 1000, cache_write: 50, output: 20 };
function createChatFinding(index: number): Finding {
  const header = { seq: index, turn: 1, startTime: 1e12, time: 1e12 + index };
  return { type: "chat", ...header, id: `r${index}`, model: "m", provider: "openai", usage, compacted: false };
}

function measureLiveCall(): void {
  const calls = 5000;
  const spanProcessors = [{ onStart() {}, onEnd() {}, async forceFlush() {}, async shutdown() {} }];
  const reader = new PeriodicExportingMetricReader({ exporter: new InMemoryMetricExporter(1) });
  trace.setGlobalTracerProvider(new TracerProvider({ spanProcessors }));
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  const live = new LiveTelemetry({ harness: "openai", conversationId: "c", content: false, ruleText: false });
  const findings = Array.from({ length: calls }, (_, index) => createChatFinding(index));
  const times = timeInterleaved(
    {
      "One bare span": () => {
        for (const _ of findings) trace.getTracer("bare").startSpan("chat m", { kind: SpanKind.CLIENT }).end();
      },
      "Our span and metrics": () => {
        for (const finding of findings) live.recordFindings([finding], live.startChat(finding));
      },
    },
    15,
  );
  printHeader("A model call, in a hot loop", "Time");
  for (const [name, time] of Object.entries(times)) printRow(name, `${((1000 * time) / calls).toFixed(1)} µs`);
}

async function measureSpool(endpoint: string): Promise<void> {
  const settings = resolveExportSettings({ CG_HOME: join(directory, "spool"), CG_OTLP_ENDPOINT: endpoint });
  printHeader("Spool", "Storing one finding", "Sending all");
  let index = 0;
  for (const count of [1, 100, 5000]) {
    const start = performance.now();
    for (let remainingCount = count; remainingCount > 0; remainingCount--) {
      spoolFindings([createChatFinding(index++)], { sessionId: "s", harness: "codex", turn: 1 }, settings);
    }
    const stored = performance.now();
    const { sent, error } = await flushSpool(settings);
    if (sent !== count) throw new Error(`sent ${sent} of ${count}: ${error}`);
    printRow(
      `${count} waiting`,
      `${((stored - start) / count).toFixed(2)} ms`,
      `${(performance.now() - stored).toFixed(0)} ms`,
    );
  }
}

// The collector runs in a child process because `spawnSync` blocks this process's event loop.
const collector = spawn(process.execPath, [
  "-e",
  'http.createServer((request, response) => request.resume().on("end", () => response.end("{}"))).listen(0, "127.0.0.1", function () { console.log(this.address().port) })',
]);
try {
  const endpoint = `http://127.0.0.1:${Number.parseInt(await once(collector.stdout, "data"), 10)}`;
  measureCommands(endpoint);
  measureTranscripts(endpoint);
  measureLiveCall();
  await measureSpool(endpoint);
} finally {
  collector.kill();
  rmSync(directory, { recursive: true });
}
