import { HEDGE } from "../text/hedges.ts";
import { NEGATION, OBLIGATION, RESTRICTION } from "../text/modality.ts";
import type { DirectiveFeatures } from "./model.ts";

const PAST_TENSE =
  /^(?:\w{2,}[^e]ed|ran|wrote|made|found|took|sent|broke|came|went|got|built|had|did|didnt|was|were|began|chose|gave|saw|split|hid|grew|rose|fell|wurden?|habe|hat|war|ai|ete|etait)$|了|た$/;
const AUXILIARY = /^(?:is|are|be|being|get|gets|stay|stays|remain|remains|not|never|always|only)$/;

/** Returns the lexical, tense and modality features that distinguish "tests must pass" from "the tests passed". */
export function extractDirectiveFeatures(tokens: readonly string[]): DirectiveFeatures {
  const features: DirectiveFeatures = { [`first ${tokens[0]}`]: 1 };
  const text = tokens.join(" ");
  for (const [index, token] of tokens.entries()) {
    const previous = tokens[index - 1];
    features[`word ${/^\d/.test(token) ? "0" : token}`] = 1;
    if (PAST_TENSE.test(token))
      features[previous === undefined ? "initialPast" : AUXILIARY.test(previous) ? "passive" : "past"] = 1;
  }
  if (NEGATION.test(text)) features.negation = 1;
  if (OBLIGATION.test(text)) features.obligation = 1;
  if (RESTRICTION.test(text)) features.restriction = 1;
  if (HEDGE.test(text)) features.hedge = 1;
  return features;
}
