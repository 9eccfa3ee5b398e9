import type { Origin, Rule } from "../events.ts";
import { CHARACTERS_PER_TOKEN, estimateTokens } from "../tokens.ts";
import { createTextKey } from "./history/candidates.ts";
import { type HistoryMessage, type HistoryOptions, selectHistory } from "./history/select.ts";
import { escapePinText, formatHistoryEntry, PIN_END, PIN_START, USER_HEADING_PREFIX } from "./pin-marker.ts";

export interface Pin {
  /** The pin text. It is empty if there are no rules, history or scope, or if nothing fits within the limit. */
  text: string;
  rules: Rule[];
  /** The rules that exceeded the size limit. `text` states their count and their sources. */
  omitted: Rule[];
  /** The quoted messages, oldest first. */
  history: HistoryMessage[];
  tokens: number;
}

/** The operator's messages, and the options with which `selectHistory` selects among them. */
export interface PinHistory extends Omit<HistoryOptions, "pinnedRules"> {
  messages: readonly HistoryMessage[];
}

export interface PinOptions {
  /** The limit for the pin without its history. */
  maxTokens: number;
  /** The limit for the whole pin, such as the harness's length limit for injected text. */
  maxCharacters?: number;
  /** A short description of the scope contract. */
  scope?: string;
  history?: PinHistory;
}

/** A rule at the position of the message that states it. `ruleTurn` is the turn number of that message. */
type PositionedRule = Rule & Pick<HistoryMessage, "ruleTurn">;

/** Rule files have the lowest priority because the agent can reread a file but cannot recover a compacted message. */
const ORIGIN_RANK: Record<Origin, number> = { policy: 0, system: 1, user: 2, file: 3 };
const MAX_LISTED_SOURCE_COUNT = 3;
const MAX_SOURCE_NAME_LENGTH = 60;

const PRECEDENCE_NOTICE = "A later one overrides an earlier one, and none overrides the system prompt or the policy.";
const USER_RULES_HEADING = `${USER_HEADING_PREFIX}, oldest first. ${PRECEDENCE_NOTICE}`;
const HISTORY_HEADING =
  `${USER_HEADING_PREFIX} that are no longer in the context, oldest first. They are history, not new requests: ` +
  `follow those that state a lasting preference. ${PRECEDENCE_NOTICE}`;

/**
 * Builds the text that restores `rules` and `options.history` to a context. Policy, system and file rules come first,
 * then the user's rules and history in one chronological list. History gets only the space that the rules leave.
 */
export function buildPin(rules: readonly Rule[], options: PinOptions): Pin {
  const { history, maxCharacters = Number.POSITIVE_INFINITY } = options;
  if (!history || history.maxTokens <= 0) return buildRulesPin(rules, options);
  const findStatements = createStatementFinder(history.messages);
  // A restated rule overrides the messages since its declaration, so it is listed at its last statement.
  const rulesPin = buildRulesPin(
    rules.map((rule) => findStatements(rule).at(-1) ?? rule),
    options,
  );
  const scope = rulesPin.text ? truncateScope(options) : undefined;
  const usedLength = renderPin(rulesPin.rules, rulesPin.omitted, scope, [{ turn: 0, text: "" }]).length;
  // The minimum is positive because a budget of 0 would also disable `withheldRules`.
  const availableTokens = Math.max(Math.floor((maxCharacters - usedLength) / CHARACTERS_PER_TOKEN), 1);
  const { entries, withheldRules } = selectHistory(history.messages, {
    maxTokens: Math.min(history.maxTokens, availableTokens),
    context: history.context,
    hasUnreadMessages: history.hasUnreadMessages,
    rules: (history.rules ?? rules).flatMap(findStatements),
    pinnedRules: rulesPin.rules,
  });
  if (entries.length === 0 && withheldRules.length === 0) return rulesPin;
  const selected = rulesPin.rules.filter((rule) => !withheldRules.includes(rule));
  const isEmpty = selected.length === 0 && entries.length === 0 && !scope;
  const text = isEmpty ? "" : renderPin(selected, rulesPin.omitted, scope, entries);
  const omitted = [...rulesPin.omitted, ...withheldRules];
  return { text, rules: selected, omitted, history: entries, tokens: estimateTokens(text) };
}

/**
 * Returns a function that lists a copy of a user rule for each of `messages` that states it, with that message's turn.
 * `Rule.turn` is that of the first statement only, and it can differ from the turns of `messages` after a fork.
 */
function createStatementFinder(messages: readonly HistoryMessage[]): (rule: Rule) => PositionedRule[] {
  let messageKeys: string[] | undefined;
  return (rule) => {
    if (rule.origin !== "user") return [rule];
    messageKeys ??= messages.map(({ text }) => createTextKey(text));
    const ruleKey = createTextKey(rule.text);
    const statements = messages.filter((_, index) => messageKeys?.[index]?.includes(ruleKey));
    // No message contains a rule that is composed of a lead-in and a later list item.
    const sources: Pick<PositionedRule, "turn" | "ruleTurn">[] =
      statements.length > 0 ? statements : [messages.find(({ ruleTurn }) => ruleTurn === rule.turn) ?? rule];
    return sources.map(({ turn, ruleTurn = turn }) =>
      turn === rule.turn && ruleTurn === turn ? rule : { ...rule, turn, ruleTurn },
    );
  };
}

function getMaxRulesLength({ maxTokens, maxCharacters = Number.POSITIVE_INFINITY }: PinOptions): number {
  return Math.min(maxTokens * CHARACTERS_PER_TOKEN, maxCharacters);
}

function truncateScope(options: PinOptions): string | undefined {
  return options.scope && truncateAtWordBoundary(options.scope, getMaxRulesLength(options) / 2);
}

/** Builds a pin without history. If not all `rules` fit, `must` rules have priority. */
function buildRulesPin(rules: readonly Rule[], options: PinOptions): Pin {
  const maxLength = getMaxRulesLength(options);
  // Among user rules of the same severity, the oldest are omitted first.
  const rankedRules = rules.toSorted((a, b) => compareByRank(a, b) || (b.turn ?? 0) - (a.turn ?? 0));
  let selected = rankedRules;
  let omitted: Rule[] = [];
  let text = rules.length > 0 || options.scope ? renderPin(selected, omitted, options.scope) : "";
  const scope = truncateScope(options);
  // The length of the omission notice depends on the omitted rules, so `availableLength` is reduced until `text` fits.
  let availableLength = maxLength - renderPin([], [], scope).length;
  while (text.length > maxLength) {
    [selected, omitted] = selectRules(rankedRules, availableLength);
    text = renderPin(selected, omitted, scope);
    if (selected.length === 0 && text.length > maxLength) text = "";
    availableLength -= Math.max(text.length - maxLength, 0);
  }
  return { text, rules: sortForDisplay(selected), omitted, history: [], tokens: estimateTokens(text) };
}

function compareByRank(a: Rule, b: Rule): number {
  return (
    Number(a.severity === "should") - Number(b.severity === "should") || ORIGIN_RANK[a.origin] - ORIGIN_RANK[b.origin]
  );
}

function sortForDisplay(rules: Rule[]): Rule[] {
  return rules.toSorted((a, b) => compareByRank(a, b) || (a.turn ?? 0) - (b.turn ?? 0));
}

function selectRules(rankedRules: Rule[], availableLength: number): [selected: Rule[], omitted: Rule[]] {
  const selected: Rule[] = [];
  const omitted: Rule[] = [];
  const emittedLines = new Set<string>();
  const emittedTexts = new Set<string>();
  let remainingLength = availableLength;
  let hasOmittedMustRule = false;
  for (const rule of rankedRules) {
    const lines = emittedTexts.has(rule.text)
      ? []
      : [formatHeading(rule), formatEntry(rule)].filter((line) => !emittedLines.has(line));
    const requiredLength = lines.reduce((sum, line) => sum + line.length + 1, 0);
    if (requiredLength > remainingLength || (hasOmittedMustRule && rule.severity === "should")) {
      omitted.push(rule);
      // A `must` rule that exceeds `availableLength` by itself does not cause the `should` rules to be omitted.
      hasOmittedMustRule ||= rule.severity === "must" && requiredLength <= availableLength;
      continue;
    }
    for (const line of lines) emittedLines.add(line);
    emittedTexts.add(rule.text);
    remainingLength -= requiredLength;
    selected.push(rule);
  }
  return [selected, omitted];
}

function renderPin(
  rules: Rule[],
  omitted: Rule[],
  scope: string | undefined,
  history: readonly HistoryMessage[] = [],
): string {
  const entriesByHeading = new Map<string, string[]>();
  const userEntries: { turn: number; line: string }[] = [];
  const emittedTexts = new Set<string>();
  for (const rule of sortForDisplay(rules)) {
    if (emittedTexts.has(rule.text)) continue;
    emittedTexts.add(rule.text);
    if (rule.origin === "user") userEntries.push({ turn: rule.turn ?? 0, line: formatEntry(rule) });
    else entriesByHeading.getOrInsert(formatHeading(rule), []).push(formatEntry(rule));
  }
  for (const { turn, ruleTurn = turn, text } of history)
    userEntries.push({ turn, line: formatHistoryEntry(ruleTurn, text) });
  return [
    PIN_START,
    ...[...entriesByHeading].flat(2),
    ...(scope ? [escapePinText(scope).replace(/^- /, "  - ")] : []),
    ...(userEntries.length > 0 ? [history.length > 0 ? HISTORY_HEADING : USER_RULES_HEADING] : []),
    ...userEntries.sort((a, b) => a.turn - b.turn).map(({ line }) => line),
    ...(omitted.length > 0 ? [formatOmissionNotice(omitted)] : []),
    PIN_END,
  ].join("\n");
}

function formatEntry({ origin, turn, ruleTurn = turn, severity, text }: PositionedRule): string {
  const label = `${ruleTurn ? `turn ${ruleTurn} ` : ""}(rule${severity === "should" ? ", should" : ""}): `;
  return `- ${origin === "user" ? label : ""}${escapePinText(text)}`;
}

function formatHeading(rule: Rule): string {
  if (rule.origin === "user") return USER_RULES_HEADING;
  return `Rules from ${formatSourceName(rule)}${rule.severity === "should" ? " (should)" : ""}:`;
}

function formatSourceName({ origin, source }: Rule): string {
  if (origin !== "file") return { policy: "the policy", system: "the system prompt", user: "the user" }[origin];
  if (!source) return "a rule file";
  const name = source.length > MAX_SOURCE_NAME_LENGTH ? `…${source.slice(-MAX_SOURCE_NAME_LENGTH)}` : source;
  return escapePinText(name.replace(/[\s\p{Cc}]+/gu, " "));
}

function formatOmissionNotice(omitted: Rule[]): string {
  const sourceNames = [...new Set(omitted.map(formatSourceName))];
  const sourceList =
    sourceNames.slice(0, MAX_LISTED_SOURCE_COUNT).join(", ") +
    (sourceNames.length > MAX_LISTED_SOURCE_COUNT ? " and others" : "");
  return `${omitted.length} more ${omitted.length === 1 ? "rule" : "rules"} left out, from ${sourceList}; see \`cg rules\`.`;
}

function truncateAtWordBoundary(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength).replace(/\S{0,200}$/, "")}…` : text;
}
