// Scores the rules taken from chat against the labelled instructions of real sessions.
import type { LabeledSession } from "./labels.ts";

/** Returns the texts of the rules that `text` declares. One extractor receives the messages of one session, in order. */
export type RuleExtractor = (text: string, turn: number) => string[];

export function formatShare(count: number, totalCount: number): string {
  return `${count} of ${totalCount}${totalCount > 0 ? ` (${Math.round((100 * count) / totalCount)}%)` : ""}`;
}

/** Returns true if the texts share three consecutive words, or all words of one that has fewer. */
function hasSharedPhrase(first: string, second: string): boolean {
  const [shorter = [], longer = []] = [first, second]
    .map((text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [])
    .sort((left, right) => left.length - right.length);
  const phraseLength = Math.min(3, shorter.length);
  const longerText = ` ${longer.join(" ")} `;
  return shorter
    .slice(phraseLength - 1)
    .some((_, index) => longerText.includes(` ${shorter.slice(index, index + phraseLength).join(" ")} `));
}

/** A rule is correct only if it overlaps the labelled span of its message. */
export function scoreChatRules(sessions: LabeledSession[], createExtractor: () => RuleExtractor) {
  const results = sessions.flatMap(({ messages }) => {
    const extractRules = createExtractor();
    return messages.map(({ text, instruction }, index) => {
      const rules = extractRules(text, index + 1);
      const span = instruction ? text.slice(instruction.start, instruction.end) : undefined;
      const correctRules = span === undefined ? [] : rules.filter((rule) => hasSharedPhrase(rule, span));
      return { instruction, rules, correctRules };
    });
  });
  const ruleCount = results.flatMap(({ rules }) => rules).length;
  const plainResults = results.filter(({ instruction }) => instruction?.label === "standing" && instruction.plain);
  return {
    messages: results.length,
    "rules taken": ruleCount,
    "standing or task": formatShare(results.flatMap(({ correctRules }) => correctRules).length, ruleCount),
    "plain standing rules found": formatShare(
      plainResults.filter(({ correctRules }) => correctRules.length > 0).length,
      plainResults.length,
    ),
  };
}
