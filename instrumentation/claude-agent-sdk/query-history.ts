import { createExcerpt } from "../../src/constraints/history/excerpt.ts";
import { type HistorySource, MAX_HISTORY_MESSAGE_COUNT } from "../../src/constraints/history/select.ts";
import type { Conversation } from "../../src/guard/conversation.ts";
import { runAndReportErrors } from "../../src/guard/error-handling.ts";
import { getAuthoredText } from "../../src/guard/untrusted.ts";
import { HistoryReader } from "../../src/transcripts/history-reader.ts";

/**
 * Supplies the history for the pins of one query. The session's transcript is the main source. The conversation adds the
 * messages of its earlier sessions that follow a user rule, because they may change that rule.
 */
export class QueryHistory {
  /** The prompts of this query. The transcript lacks the latest ones, or all of them if the session is not persisted. */
  readonly #promptExcerpts: string[] = [];

  /** Records the prompt `text`, which the conversation's session must have processed. */
  addPrompt({ session, router }: Conversation, text: string): void {
    if (!session.isHistoryEnabled) return;
    const excerpt = createExcerpt(text);
    router.main.userMessages.addMessage(session.operatorTurnCount, excerpt);
    if (this.#promptExcerpts.push(excerpt) > MAX_HISTORY_MESSAGE_COUNT) this.#promptExcerpts.shift();
  }

  removeLastPrompts({ session, router }: Conversation, promptCount: number): void {
    const { userMessages } = router.main;
    const turns = userMessages.getExcerpts().map(({ turn }) => turn);
    userMessages.removeMessages(turns.filter((turn) => turn > session.operatorTurnCount - promptCount));
  }

  /** Returns the history for a query that starts a new session, which is from the earliest active user rule onward. */
  loadForNewSession({ session, router }: Conversation): HistorySource {
    const userRules = session.ruleStore.getActiveRules().filter(({ origin }) => origin === "user");
    const firstTurn = Math.min(...userRules.map(({ turn = 0 }) => turn));
    const messages = router.main.userMessages.getExcerpts().filter(({ turn }) => turn >= firstTurn);
    return {
      messages: messages.map((message) => ({ ...message, isQuoted: message.turn === session.operatorTurnCount })),
    };
  }

  loadAfterCompaction(conversation: Conversation, transcriptPath: string | undefined, summary = ""): HistorySource {
    const reader = new HistoryReader("claude-code", getAuthoredText);
    if (transcriptPath) runAndReportErrors("claude-agent-sdk", () => reader.readNewRecords(transcriptPath));
    const storedTexts = reader.getMessages().map(({ text }) => text);
    const lastStoredIndex = storedTexts.length > 0 ? this.#promptExcerpts.lastIndexOf(storedTexts.at(-1) ?? "") : -1;
    const unstoredTexts = this.#promptExcerpts
      .slice(lastStoredIndex + 1)
      .filter((text) => lastStoredIndex >= 0 || !storedTexts.includes(text));
    const sessionTexts = [...storedTexts, ...unstoredTexts];
    const earlierMessages = this.loadForNewSession(conversation).messages.filter(
      ({ text }) => !sessionTexts.includes(text),
    );
    const firstTurn = (earlierMessages.at(-1)?.turn ?? 0) + 1;
    return {
      messages: [...earlierMessages, ...sessionTexts.map((text, index) => ({ turn: firstTurn + index, text }))],
      context: [summary],
    };
  }
}
