import { EXCEPTION, PERMISSION } from "../text/modality.ts";
import { foldText } from "../text/normalize.ts";
import { parseCommand } from "./object-parsers.ts";
import { getAlternativeManagers } from "./packages.ts";
import type { CompiledProhibition } from "./prohibition-builders.ts";
import { compileProhibition, type Prohibition, parseProhibition } from "./prohibitions.ts";
import { translateToEnglish } from "./translate.ts";

export interface DerivedCheck extends CompiledProhibition {
  /** True if the rule text lets the operator waive the check, as in "unless I ask". */
  onRequest: boolean;
}

/**
 * The JSON-serializable form of a derived check. Parsing a rule compiles dozens of regular expressions, which a new
 * process avoids by loading stored specs.
 */
export type CheckSpec = Prohibition & Pick<DerivedCheck, "onRequest">;

/** A longer rule usually describes a procedure and is likely to contain a condition, so no check is derived from it. */
const MAX_RULE_LENGTH = 600;

const LEADING_FILLER_PATTERN =
  /^(?:(?:please|pls|plz|and|also|but|oh|ok|so|just|remember|note|important|critical|rule|from now on|going forward|for now|in this (?:repo|project|session)|por favor|bitte|(?:you|we|agents?|claude|the (?:agent|assistant))(?= (?:must|should|may|can|are|is|do|never|use|always)))[,:!]? )+/i;
const RATIONALE_PATTERN =
  /(?:,? (?:because|since|as (?:it|they)|so that)\b|, (?:i|we|it|its|it's|they|that's|that is|the user|ci|those|use|open(?! (?:prs|pull requests)(?:,| or ))|always|just)\b| \((?:i|we|it|they|use|generated|auto)).*$/i;
const EMPHASIS_PATTERN =
  /(?:,? (?:please|pls|thanks|ever|yet|again|at all|for now|anymore|here|yourself|on your own|automatically|under any circumstances|for any reason|no matter what|in this (?:repo|repository|project|session|task)|from now on))+$/i;
const CONSENT_PATTERN =
  /,? (?:unasked|unprompted|without (?:first )?(?:asking|checking with|being (?:asked|told)|(?:my |the user's |explicit |prior |user )*(?:permission|approval|consent|confirmation|ok|go-ahead|say-so))(?: me| us| the user)?(?: first)?|(?:unless|until) (?:(?:i|we|the user|user|you're|you are) )?(?:explicitly |specifically )?(?:asks?|asked|says? so|told|tells? you|requests?|requested|instructed|approves?)(?: you)?(?: to(?: do so)?| for it| it| by the user| explicitly| otherwise)?)$/i;
const PROHIBITION_PATTERN =
  /^(?:never(?: ever)?|(?:do not|don'?t)(?: ever)?|(?:must|should|may|can) ?(?:not|never)|mustn'?t|shouldn'?t|(?:are|is) not (?:allowed |permitted )?to|no(?: more)?|stop|under no circumstances):? (.+)$/i;
/** Alternative phrasings of a prohibition, each with a replacement pattern that produces the prohibited phrase. */
const PROHIBITION_REWRITES: [RegExp, string][] = [
  [/^leave (.+) (?:alone|untouched|unchanged|as (?:it )?is|as they are)$/i, "touch $1"],
  [/^(?:stay (?:out of|away from)|keep out of|hands off) (.+)$/i, "touch $1"],
  [/^(?:treat )?(.+) (?:is|are|as) (?:off[- ]limits|read[- ]only|frozen)$/i, "touch $1"],
  [
    /^(.+) (?:(?:must|should) (?:not|never)|(?:is|are) not to) be (?:touched|edited|modified|changed)( by hand| manually| directly)?$/i,
    "edit $1$2",
  ],
  [/^(.+) (?:(?:must|should|may) (?:not|never)|(?:is|are) (?:not|never) to) be (?:called|invoked)$/i, "call $1"],
  [/^(.+) (?:(?:must|should|may) (?:not|never)|(?:is|are) (?:not|never) to) be used$/i, "use $1"],
  [/^(.+) (?:is|are) (?:forbidden|banned|prohibited|not allowed)$/i, "$1"],
  [
    /^(?:only (?:touch|edit|modify|change)(?: files| code)?|(?:touch|edit|modify|change)(?: files)? only(?: files)?|stay|only work)(?: (?:in|under|inside|within))? (.+)$/i,
    "touch anything outside $1",
  ],
];
const ASK_FIRST_PATTERN =
  /^(?:always )?(?:ask|check with me|confirm)(?: me| the user)?(?: first)? before (?:you )?(.+)$/i;
const TOOL_CHOICE_PATTERN =
  /^(?:(?:always|only|must) )*use (?:only )?(`[^`]+`|\S+?)(?: only| here| exclusively| for (?:everything|package management|all [\w ]+?)| as (?:the|your) package manager)?(?:,? \(?(?:and |but )?(?:not|never|instead of|rather than) (.+?)\)?)?$/i;

/**
 * Derives check specs from the natural-language rule `text`. A sentence produces a spec only if it parses completely,
 * so a rule with a condition or an exception produces none. False positives cost more than false negatives.
 */
export function parseCheckSpecs(text: string): CheckSpec[] {
  if (text.length > MAX_RULE_LENGTH) return [];
  const sentences = text
    .replace(/\*\*(?=\w)|(?<=[\w`.:!])\*\*/g, "")
    .replaceAll("’", "'")
    .replace(/\s+/g, " ")
    .split(/(?<! )[.!]+(?: |$)|[;。！] ?| [—–-] |—/)
    .map((sentence) => sentence.trim().replace(LEADING_FILLER_PATTERN, ""))
    .filter((sentence) => sentence !== "");
  const specsBySentence = sentences.map(parseSentence);
  const hasQualifier = (sentence: string): boolean =>
    [EXCEPTION, PERMISSION, /\b(?:if|when|until|only|while|during)\b/].some((pattern) =>
      pattern.test(foldText(sentence)),
    );
  return sentences.some((sentence, index) => specsBySentence[index]?.length === 0 && hasQualifier(sentence))
    ? []
    : specsBySentence.flat();
}

export function buildChecks(specs: readonly CheckSpec[]): DerivedCheck[] {
  return specs.flatMap((spec) => {
    const compiled = compileProhibition(spec);
    return compiled ? { ...compiled, onRequest: spec.onRequest } : [];
  });
}

function parseSentence(sentence: string): CheckSpec[] {
  const rationale = RATIONALE_PATTERN.exec(sentence)?.[0] ?? "";
  if ([EXCEPTION, /\b(?:if|when|until|but|fine|ok)\b/].some((pattern) => pattern.test(foldText(rationale)))) return [];
  const statement = translateToEnglish(sentence).replace(RATIONALE_PATTERN, "").replace(EMPHASIS_PATTERN, "");
  const mainClause = statement.replace(CONSENT_PATTERN, "").replace(EMPHASIS_PATTERN, "");
  const consentPhrase =
    ASK_FIRST_PATTERN.exec(mainClause)?.[1] ??
    /^only (commit|push) (?:when|if) (?:i ask|asked|told|the user asks)(?: you)?(?: to)?$/i.exec(mainClause)?.[1];
  const rewrite = PROHIBITION_REWRITES.find(([pattern]) => pattern.test(mainClause));
  const phrase =
    consentPhrase ??
    PROHIBITION_PATTERN.exec(mainClause)?.[1] ??
    (rewrite && mainClause.replace(rewrite[0], rewrite[1]));
  const prohibitions = phrase === undefined ? parseToolChoice(mainClause) : parseCoordinatedPhrase(phrase);
  return prohibitions.map((prohibition) => ({
    ...prohibition,
    onRequest: consentPhrase !== undefined || mainClause !== statement,
  }));
}

/** Parses a `phrase` that may list several actions, such as "commit or push" or "edit or delete db/". */
function parseCoordinatedPhrase(phrase: string): Prohibition[] {
  const wholePhraseProhibition = parseProhibition(phrase);
  if (wholePhraseProhibition) return [wholePhraseProhibition];
  const parts = phrase.split(/,? (?:and )?(?:never|do not|don'?t|no) |,? n?or |, /i);
  if (parts.length === 1) return [];
  // The object of the last verb also applies to the verbs with no object that directly precede it.
  const object = / .+/.exec(parts.at(-1) ?? "")?.[0] ?? "";
  const repeatsNegation = / (?:never|do not|don'?t|no) /i.test(phrase);
  const sharesObject = (index: number): boolean =>
    !repeatsNegation && parts.slice(index, -1).every((part) => !part.includes(" "));
  const prohibitions = parts.map((part, index) =>
    parseProhibition(index < parts.length - 1 && sharesObject(index) ? part + object : part),
  );
  return prohibitions.includes(undefined) ? [] : (prohibitions as Prohibition[]);
}

/**
 * Parses a `sentence` such as "Use pnpm, not npm". Choosing a package manager implicitly prohibits its alternatives.
 */
function parseToolChoice(sentence: string): Prohibition[] {
  const [, chosenProgram, rejectedPrograms] = TOOL_CHOICE_PATTERN.exec(sentence) ?? [];
  if (chosenProgram === undefined) return [];
  const preferred = chosenProgram.replaceAll("`", "").toLowerCase();
  const commands =
    rejectedPrograms?.split(/,? (?:or|and|nor) |, |(?<=^\w+)\//).map(parseCommand) ?? getAlternativeManagers(preferred);
  return commands.length === 0 || commands.includes(undefined) ? [] : [{ commands: commands as string[], preferred }];
}
