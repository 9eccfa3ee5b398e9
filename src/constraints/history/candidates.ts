import { LRUCache } from "lru-cache";
import type { Rule } from "../../events.ts";
import { SECRET_PLACEHOLDER } from "../../util/secrets.ts";
import { createExcerpt, joinSentences, MAX_EXCERPT_LENGTH, shortenText, splitSentences } from "./excerpt.ts";
import { extractFeatures, type MessageFeatures } from "./revisions.ts";
import { isStepOrder, splitWords } from "./salience.ts";

/** A message that the operator typed. */
export interface HistoryMessage {
  /** The 1-based position of the message, which orders the entries of a pin. */
  turn: number;
  text: string;
  /** The turn number that reports and pins show, if it can differ from `turn`, as after a dialog or a rewind. */
  ruleTurn?: number;
  /** True if the message follows the pin in the context. It is never quoted, and it completes any earlier message. */
  isRetained?: boolean;
  /** True if `HistoryOptions.context` would quote the message. It is then repeated only as the revision of another. */
  isQuoted?: boolean;
}

export interface Candidate extends HistoryMessage {
  /** The most salient sentences of `text`, which are quoted if the budget does not allow all of it. */
  shortText: string;
  features: MessageFeatures;
  /** The features of the sentences that were removed because they contain a secret. */
  secretFeatures?: MessageFeatures;
  isInContext: boolean;
}

const MAX_SHORT_TEXT_LENGTH = 300;
const CACHE_SIZE = 500;

/** Caches `compute` for texts up to `MAX_EXCERPT_LENGTH`, because a sliding window selects among them at every turn. */
function memoizeByText<Result extends object>(compute: (text: string) => Result): (text: string) => Result {
  let cache: LRUCache<string, Result> | undefined;
  return (text) => {
    if (text.length > MAX_EXCERPT_LENGTH) return compute(text);
    cache ??= new LRUCache({ max: CACHE_SIZE, memoMethod: compute });
    return cache.memo(text);
  };
}

const getSentences = memoizeByText((text) =>
  splitSentences(createExcerpt(text)).map((sentence) => ({ sentence, key: createTextKey(sentence) })),
);
const analyzeText = memoizeByText((text) => {
  const shortText = shortenText(text, MAX_SHORT_TEXT_LENGTH, 1) || text;
  const sentenceKeys = splitSentences(text).map(createTextKey);
  const key = sentenceKeys.length === 1 ? (sentenceKeys[0] as string) : createTextKey(text);
  return { shortText, features: extractFeatures(shortText), key, sentenceKeys };
});

const keysByRule = new WeakMap<Rule, string>();
const getRuleKey = (rule: Rule): string => keysByRule.getOrInsertComputed(rule, ({ text }) => createTextKey(text));

/** Reduces each of `messages` to the text that can be quoted, which excludes secrets and the text of `rules`. */
export function createCandidates(
  messages: readonly HistoryMessage[],
  context: readonly string[],
  rules: readonly Rule[],
): Candidate[] {
  const contextKey = createTextKey(context.join("\n"));
  const rulesByTurn = Map.groupBy(rules, ({ turn }) => turn);
  const ruleKeys = new Set(rules.map(getRuleKey));
  const candidatesByKey = new Map<string, Candidate>();
  for (const { turn, ruleTurn, text: messageText, isRetained, isQuoted } of messages) {
    const sentences = getSentences(messageText);
    const secretText = sentences
      .map(({ sentence }) => (sentence.includes(SECRET_PLACEHOLDER) ? sentence : ""))
      .join("");
    const text = joinSentences(
      sentences.map(({ sentence, key }) =>
        sentence.includes(SECRET_PLACEHOLDER) || ruleKeys.has(key)
          ? undefined
          : removeRuleText(sentence, rulesByTurn.get(turn) ?? []),
      ),
    );
    if (!text && !secretText) continue;
    const { shortText, features, key: textKey, sentenceKeys } = analyzeText(text);
    const key = text ? textKey : createTextKey(secretText);
    // Only the last occurrence of a repeated message is kept, because it overrides the messages in between.
    candidatesByKey.delete(key);
    candidatesByKey.set(key, {
      turn,
      ruleTurn,
      text,
      isRetained,
      shortText,
      features,
      secretFeatures: secretText ? extractFeatures(secretText) : undefined,
      isInContext: isRetained || isQuoted || containsSentences(contextKey, sentenceKeys),
    });
  }
  return [...candidatesByKey.values()];
}

/** Returns the turns of the `messages` that `context` quotes. The texts of `messages` must be excerpts. */
export function findQuotedTurns(messages: readonly HistoryMessage[], context: readonly string[]): number[] {
  const contextKey = createTextKey(context.join("\n"));
  return messages
    .filter(({ text }) => containsSentences(contextKey, splitSentences(text).map(createTextKey)))
    .map(({ turn }) => turn);
}

function containsSentences(contextKey: string, sentenceKeys: readonly string[]): boolean {
  return sentenceKeys.every((key) => key.trim() === "" || contextKey.includes(key));
}

/** Returns a form of `text` that ignores case and punctuation, and in which a substring consists of whole words. */
export function createTextKey(text: string): string {
  return ` ${splitWords(text).join(" ")} `;
}

/** Removes the text of `rules` from `sentence`. Returns undefined if no more than a step order remains. */
function removeRuleText(sentence: string, rules: readonly Rule[]): string | undefined {
  let remainder = sentence;
  for (const { text } of rules) {
    const [ruleKey, sentenceKey] = [createTextKey(text), createTextKey(remainder)];
    if (remainder.includes(text)) remainder = remainder.replace(text, "…");
    // A rule can be normalized, or composed of a lead-in and a list item.
    else if (ruleKey.includes(sentenceKey) || sentenceKey.includes(ruleKey)) return undefined;
  }
  return remainder !== sentence && (splitWords(remainder).length < 3 || isStepOrder(remainder)) ? undefined : remainder;
}
