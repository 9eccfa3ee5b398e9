import type { Rule } from "../../events.ts";
import type { SavedConversation } from "../conversation.ts";

/**
 * Adds the turns of `local` after `savedTurnCount`, which the store never received, to `stored`. If `local` was active
 * last, they are renumbered to follow the stored turns, because turn numbers order a pin.
 *
 * @returns `stored` with the user messages of those turns, and a function that renumbers a rule that they declared.
 */
export function rebaseTurns(
  local: SavedConversation,
  savedTurnCount: number,
  stored: SavedConversation,
): { conversation: SavedConversation; renumberRule(rule: Rule): Rule } {
  const { session, context } = stored;
  const isLocalLater = local.session.lastTime >= session.lastTime;
  const offset = isLocalLater ? Math.max(session.counts.operator_turns - savedTurnCount, 0) : 0;
  const localTurnCount = local.session.counts.operator_turns;
  const storedExcerpts = context.history?.excerpts ?? [];
  // The other replica may have read the same message from the application's history.
  const storedTexts = new Set(
    [...storedExcerpts, ...session.ledger.said].flatMap(({ turn = 0, text }) => (turn > savedTurnCount ? text : [])),
  );
  const isUnsaved = ({ turn = 0, text }: { turn?: number; text: string }): boolean =>
    turn > savedTurnCount && turn <= localTurnCount && !storedTexts.has(text);
  const excerpts = (local.context.history?.excerpts ?? [])
    .filter(isUnsaved)
    .map((excerpt) => ({ ...excerpt, turn: excerpt.turn + offset }))
    .concat(storedExcerpts)
    .sort((a, b) => a.turn - b.turn);
  const turnCount = Math.max(session.counts.operator_turns, localTurnCount + offset);
  return {
    conversation: {
      ...stored,
      session: { ...session, counts: { ...session.counts, operator_turns: turnCount } },
      context: { ...context, history: { withheld: [], ...context.history, excerpts } },
    },
    renumberRule: (rule) => (isUnsaved(rule) ? { ...rule, turn: (rule.turn ?? 0) + offset } : rule),
  };
}
