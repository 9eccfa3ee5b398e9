// Replays real sessions with a compaction every 10 turns, and counts the labelled instructions that stay in the context.
// Usage: CG_BENCH_REPOSITORIES_DIRECTORY=DIRECTORY npm run bench -- history [development|test]

import { createTextKey, type HistoryMessage } from "../src/constraints/history/candidates.ts";
import { DEFAULT_HISTORY_TOKENS } from "../src/constraints/history/limits.ts";
import { Session } from "../src/engine/session.ts";
import { createOfflineWorkspace } from "../src/project/offline-workspace.ts";
import { CHARACTERS_PER_TOKEN, estimateTokens } from "../src/tokens.ts";
import type { Part } from "./real-sessions/corpus.ts";
import { type LabeledMessage, loadLabeledSessions } from "./real-sessions/labels.ts";

const COMPACTION_INTERVAL = 10;

/** Returns the pin of each compaction. Compaction `index` follows turn `(index + 1) * COMPACTION_INTERVAL`. */
type Strategy = (messages: readonly HistoryMessage[], maxTokens: number) => string[];

function createSummary(messages: readonly HistoryMessage[], endTurn: number): string {
  const recentMessages = messages.slice(endTurn - COMPACTION_INTERVAL, endTurn);
  return `User messages:\n${recentMessages.map(({ text }) => `- "${text}"`).join("\n")}`;
}

const createEnginePins: Strategy = (messages, maxTokens) => {
  const session = new Session({
    workspace: createOfflineWorkspace("/"),
    policy: { history: { max_tokens: maxTokens } },
  });
  return messages.flatMap(({ turn, text }) => {
    session.handleEvent({ type: "prompt", time: turn, text });
    if (turn % COMPACTION_INTERVAL !== 0) return [];
    const summary = createSummary(messages, turn);
    session.handleEvent({ type: "compaction", time: turn, trigger: "auto", summary });
    const loadHistory = () => ({ messages: messages.slice(0, turn), context: [summary] });
    const pinText = session.getPendingPin({ loadHistory, isHistoryDue: true })?.text ?? "";
    session.handleEvent({ type: "context", time: turn, text: pinText });
    return pinText;
  });
};

/** The baseline quotes whole messages of 4 words to 600 characters, newest first. */
const createNewestFirstPins: Strategy = (messages, maxTokens) =>
  Array.from({ length: Math.floor(messages.length / COMPACTION_INTERVAL) }, (_, index) => {
    let pinText = "";
    for (const { turn, text } of messages.slice(0, index * COMPACTION_INTERVAL).reverse()) {
      if (text.length > 600 || text.split(/\s+/).length < 4) continue;
      const entry = `- turn ${turn}: ${text}\n`;
      if (pinText.length + entry.length > maxTokens * CHARACTERS_PER_TOKEN) break;
      pinText += entry;
    }
    return pinText;
  });

/**
 * An instruction is "compacted" if any compaction follows it, and "at risk" if a second one does, whose summary lacks
 * it. It is retained only if it is in the context after every later compaction, until a message supersedes it.
 */
function replaySessions(sessions: readonly LabeledMessage[][], createPins: Strategy, maxTokens: number) {
  const totals = { compacted: 0, atRisk: 0, lost: 0, pinCount: 0, pinTokens: 0 };
  for (const labeledMessages of sessions) {
    const messages = labeledMessages.map(({ text }, index) => ({ turn: index + 1, text }));
    const pins = createPins(messages, maxTokens);
    totals.pinCount += pins.filter(Boolean).length;
    totals.pinTokens += estimateTokens(pins.join(""));
    const contextKeys = pins.map((pin, index) =>
      createTextKey(`${createSummary(messages, (index + 1) * COMPACTION_INTERVAL)}\n${pin}`),
    );
    for (const [index, { text, instruction }] of labeledMessages.entries()) {
      if (!instruction) continue;
      const supersedingIndex = labeledMessages.findIndex(({ recordId }) => recordId === instruction.supersededBy);
      const laterKeys = contextKeys.slice(
        Math.floor(index / COMPACTION_INTERVAL),
        supersedingIndex < 0 ? undefined : Math.floor(supersedingIndex / COMPACTION_INTERVAL),
      );
      // Clauses are matched separately, because a rule and the rest of its message are separate entries.
      const clauseKeys = text
        .slice(instruction.start, instruction.end)
        .split(/(?<=[.!?,])\s+|\n+/)
        .map(createTextKey);
      totals.compacted += Number(laterKeys.length > 0);
      totals.atRisk += Number(laterKeys.length > 1);
      totals.lost += Number(
        laterKeys.some((context) => clauseKeys.some((key) => key.trim() && !context.includes(key))),
      );
    }
  }
  return totals;
}

if (process.env.CG_BENCH_REPOSITORIES_DIRECTORY) {
  const parts = (["development", "test"] as Part[]).filter((part) => (process.argv[2] ?? part) === part);
  console.log("| Part | Selection | Budget | Retained, of compacted | Retained, of at risk | Mean pin tokens |");
  console.log("| --- | --- | --- | --- | --- | --- |");
  for (const part of parts) {
    const sessions = loadLabeledSessions({ part }).map(({ messages }) => messages);
    for (const maxTokens of [100, 250, DEFAULT_HISTORY_TOKENS]) {
      for (const [name, createPins] of Object.entries({
        ranked: createEnginePins,
        "newest first": createNewestFirstPins,
      })) {
        const { compacted, atRisk, lost, pinCount, pinTokens } = replaySessions(sessions, createPins, maxTokens);
        const cells = [part, name, maxTokens, `${compacted - lost}/${compacted}`, `${atRisk - lost}/${atRisk}`];
        console.log(`| ${cells.join(" | ")} | ${Math.round(pinTokens / pinCount)} |`);
      }
    }
  }
} else console.log("Skipped: CG_BENCH_REPOSITORIES_DIRECTORY is not set. See bench/real-sessions/SOURCES.md.");
