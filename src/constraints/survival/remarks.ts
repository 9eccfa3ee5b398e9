/** Recognizes a summary's remarks about a rule, which report on the work and do not change the rule. */

import { PERMISSION, RETRACTION } from "../text/modality.ts";

const VIOLATION =
  /(?<!\bbe )\b(?:broke|broken|violat\w+|breach\w*|ignored|disregarded|forgot(?:ten)?|overlooked|missed|slipped|by mistake|mistakenly|accidentally|anyway|failed to|(?:\w+nt|not|never) (?:\w+ ){0,2}(?:follow|compl[iy]|hono|respect|obey|observ|adher|do so|do this|do that)\w*|(?:earlier|previous|prior|some|my|past) (?:\w+ ){0,2}(?:did|were|was|had)(?:nt| not)\W*$)/;
const PRESENT_TASK =
  "(?:here|so far|yet|(?:to|for|in|during) (?:this|the (?:current|present|last)|that|these)(?: \\w+)? (?:task|work|session|change|step|turn|request|question|fix|conversation)s?)";
const IRRELEVANCE = new RegExp(
  `\\b(?:(?:\\w+nt|not|never) (?:\\w+ ){0,2}(?:matter(?:ed)?|relevant|c[ao]me up|come into play|arise|arisen|triggered|an issue|a factor)|irrelevant|moot|no (?:effect|bearing|impact)(?: on (?:this|the) \\w+)?)(?: ${PRESENT_TASK}\\b|\\W*$| (?:since|because|as) )` +
    `|\\b(?:\\w+nt|not) (?:\\w+ )?(?:apply|applicable|needed|used|exercised) ${PRESENT_TASK}\\b` +
    `|\\b(?:no|none|nothing) (?:\\w+ ){0,3}(?:was|were) (?:needed|involved|required|made)(?: ${PRESENT_TASK}\\b|\\W*$)` +
    "|\\b(?:no|none|nothing)\\b.* (?:yet|so far|came up)\\W*$",
);
/** Matches text that can change a rule even if it has the words of a remark: "unless the build is broken". */
const QUALIFIER = /\b(?:unless|except|if|when|whenever|until|no longer|any ?more)\b/;

function canBeRemark(folded: string): boolean {
  return ![QUALIFIER, PERMISSION, RETRACTION].some((pattern) => pattern.test(folded));
}

/** Returns true if the clause `folded` reports that a rule was broken: "though earlier replies ignored it". */
export function isViolationRemark(folded: string): boolean {
  return VIOLATION.test(folded) && canBeRemark(folded);
}

/** Returns true if the clause `folded` reports that a rule had no effect: "which did not matter for this task". */
export function isIrrelevanceRemark(folded: string): boolean {
  return IRRELEVANCE.test(folded) && canBeRemark(folded);
}

export function isRemark(folded: string): boolean {
  return isViolationRemark(folded) || isIrrelevanceRemark(folded);
}
