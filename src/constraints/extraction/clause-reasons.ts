/** The reasons to accept a chat clause as a rule, with the text that `cg rules explain` shows. */
const ACCEPTANCE_TEXTS = {
  persistent: 'a directive with a stated duration or scope, such as "from now on" or "until"',
  absolute: 'a directive to the agent with "always" or "never"',
  approval: "a directive that makes an action depend on the operator's approval",
  recurring: "a directive for a recurring occasion",
  ban: "a ban on the agent's own conduct",
  preference: "a choice of tool, convention, reply style or files to work on",
  listed: "an item that the message announces as a rule",
  emphasized: "a directive that the message labels as important or as a rule",
} as const;

/** The reasons to reject a chat clause. */
const REJECTION_TEXTS = {
  question: "a question",
  reported: "it reports someone else's words, or the content of a text to write",
  statement: "not in a directive form that the grammar knows",
  specification: "it reads as a specification of the product, not of the agent's conduct",
  obligation: "a requirement that is not addressed to the agent",
  hold: "it reads as limited to the present step",
  unmarked: "a request with no word that makes it last, and no ban or choice on a known kind of conduct",
  fragment: "it cannot stand alone",
  title: "it only introduces what follows",
} as const;

export type ClauseReason = keyof typeof ACCEPTANCE_TEXTS | keyof typeof REJECTION_TEXTS;

export const REASON_TEXTS: Record<ClauseReason, string> = { ...ACCEPTANCE_TEXTS, ...REJECTION_TEXTS };

export function isAcceptance(reason: ClauseReason): boolean {
  return reason in ACCEPTANCE_TEXTS;
}
