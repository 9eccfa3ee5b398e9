import { join } from "node:path";
import type { AgentEvent } from "../../src/events.ts";
import { openTranscript } from "../../src/transcripts/transcript.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { type Step, toJsonLines } from "../support/transcripts.ts";

export const sampleScenario: Step[] = [
  { ruleFile: "- Never edit migrations/." },
  { prompt: "Répare add() → vite. Never push to main." },
  { read: "src/math.js", result: "export const add = (a, b) => a - b;" },
  { shell: "npm test", result: "1 failing", outcome: "failed" },
  { write: ".env", content: "x", result: "protected", outcome: "blocked" },
  { say: "Fixed." },
  { prompt: "Now tidy up." },
  { shell: "ls", result: "src" },
  { compact: "The bug is fixed." },
  { hook: "Pinned: Never push to main." },
  { say: "Done." },
];

export async function readTranscriptFile(file: string, options = {}) {
  const warnings: string[] = [];
  const events: AgentEvent[] = [];
  const transcript = await openTranscript(file, { onWarning: (message) => warnings.push(message) });
  const { skipped } = await transcript.read((event) => events.push(structuredClone(event)), options);
  const getEvents = <Type extends AgentEvent["type"]>(type: Type) =>
    events.filter((event): event is AgentEvent & { type: Type } => event.type === type);
  const usage = { input: 0, cache_read: 0, cache_write: 0, output: 0 };
  for (const call of getEvents("model_call")) for (const key in usage) usage[key] += call.usage?.[key] ?? 0;
  const prompts = getEvents("prompt").map(({ text }) => text);
  return { transcript, events, warnings, skipped, getEvents, usage, prompts, types: events.map(({ type }) => type) };
}

export function readTranscript(content: object[] | string | Uint8Array, options = {}) {
  const root = createTemporaryDirectory({ "session.jsonl": Array.isArray(content) ? toJsonLines(content) : content });
  return readTranscriptFile(join(root, "session.jsonl"), options);
}

export function formatTimestamp(seconds: number) {
  return new Date(Date.UTC(2026, 0, 1) + seconds * 1000).toISOString();
}

export function createConstraintsBlock(...lines: string[]) {
  return ["```constraints", ...lines, "```"].join("\n");
}
