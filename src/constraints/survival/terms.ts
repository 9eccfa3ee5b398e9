import { stemmer } from "stemmer";
import { NEGATION } from "../text/modality.ts";
import { foldText } from "../text/normalize.ts";
import { getDurationSeconds } from "./durations.ts";
import { ALTERNATIVES, SENSES } from "./lexicon.ts";

/** A content word of a sentence. */
export interface Term {
  stem: string;
  /**
   * The first `STEM_PREFIX_LENGTH` characters of `stem`, which derived words such as "deploy" and "deployment" share.
   */
  stemPrefix: string;
  /** A `literal` is a path, a flag or a code identifier, which has no synonyms. */
  kind: "word" | "number" | "literal";
  weight: number;
  /**
   * The indexes of the lines of `SENSES` that list the word as a synonym (`senses`) or as a related word (`related`).
   */
  senses: number[];
  related: number[];
  /** The index of the line of `ALTERNATIVES` that contains the word. */
  alternativeGroup?: number;
  /** Set for the count and for the unit of a duration. */
  durationSeconds?: number;
  negated: boolean;
}

interface Lexicon {
  entries: Map<string, Pick<Term, "senses" | "related">>;
  phraseStarts: Set<string>;
  alternativeGroups: Map<string, number>;
  numbers: Map<string, string>;
  spellings: Map<string, string>;
}

const IDEOGRAPH = /[\u4e00-\u9fff]/;
const TOKEN =
  /[\u4e00-\u9fff]+|[\u30a0-\u30ff]+|[\u3040-\u309f]+|[$€£%]|\d+(?:[.,]\d+)*|--?[a-z][\w-]*|[.*]{0,3}[a-z_]\w{0,60}(?:[./*]{1,5}\w{1,60}){0,20}\/?|[\p{L}\p{M}]{1,60}/gu;
/** Matches grammatical and modal words. They are not terms, because the modality patterns evaluate them. */
const STOP_WORD =
  /^(?:a|an|the|and|or|but|of|to|in|on|at|for|from|by|with|as|into|onto|is|are|was|were|be|been|being|am|it|its|this|that|these|those|there|i|im|ill|ive|we|you|your|youre|my|our|their|they|them|he|she|his|her|us|do|does|did|has|have|had|will|would|shall|should|must|may|can|could|need|needs|needed|please|pls|not|no|never|dont|doesnt|cant|cannot|isnt|arent|wont|nor|ever|always|any|anything|anyone|all|every|each|everything|something|nothing|so|if|when|whenever|than|then|also|just|what|which|who|now|said|says|explicitly|actually|really|completely|entirely|strictly|yourself|assistant|like|about|stuff|both|either|whatsoever|anywhere|everywhere|throughout|able|wants?|told|instructed|instructions?|required?|requires|allowed|forbidden|banned|prohibited|avoid|rather|instead|unless|except|sure|el|la|los|las|un|una|de|del|en|y|o|que|se|es|al|por|para|con|debe|deben|nunca|siempre|hagas|hacer|der|die|das|den|dem|ein|eine|und|ist|sind|auf|zu|du|nicht|nie|niemals|keine?|immer|muss|mussen|werden|le|les|des|une|et|est|sur|ne|pas|jamais|toujours|doit|doivent|etre|il|[\u3040-\u309f]+|不要|必须|禁止|不得|不能|所有|任何|始终|[的了在是把将和请必要都不向到])$/;
/** Matches the stems of frequent words, which get a low weight. */
const LOW_WEIGHT_STEM =
  /^(?:us|keep|make|get|go|put|take|give|thing|work|code|file|new|user|me|onli|first|without|up|out|off|per|on|stai|leav|time|run|more|other|own|awai|right|exist|entir|whole|codebas|project|repo|directori|folder|task|command|branch|type|call|actual|real|proper|current|sourc|long|down|back|behind|let|around|again|still|here|too|even|well|good|prefer)$/;
/** Maps unit symbols and irregular inflections, which the stemmer does not handle, to their base form. */
const SPELLINGS =
  "$=dollar €=euro £=pound %=percent usd=dollar eur=euro s=second sec=second ms=millisecond min=minute h=hour chars=character added=add adding=add written=write wrote=write rewritten=rewrite overwritten=overwrite sent=send made=make built=build kept=keep ran=run shown=show given=give told=tell bought=buy paid=pay spent=spend taken=take held=hold hidden=hide chosen=choose broken=break thrown=throw caught=catch seen=see spoken=speak sold=sell gone=go goes=go children=child people=person";
const NUMBER_WORDS =
  "zero one two three four five six seven eight nine ten eleven twelve fifteen=15 twenty=20 thirty=30 forty=40 fifty=50 sixty=60 ninety=90 hundred=100 thousand=1000 twice=2";

let cachedLexicon: Lexicon | undefined;

/** Returns the lexicon. It is built lazily, because most hook calls do not evaluate a summary. */
function getLexicon(): Lexicon {
  if (cachedLexicon) return cachedLexicon;
  const entries: Lexicon["entries"] = new Map();
  const phraseStarts = new Set<string>();
  for (const [sense, line] of SENSES.trim().split("\n").entries()) {
    let list: "senses" | "related" = "senses";
    for (const word of line.split(" ")) {
      if (word === "~" || word === "|") list = word === "~" ? "related" : "senses";
      else {
        const stems = word.split("_").map((part) => (/^[a-z]/.test(part) ? stemmer(part) : part));
        for (let length = 1; length < stems.length; length++) phraseStarts.add(stems.slice(0, length).join(" "));
        const entry = entries.get(stems.join(" ")) ?? { senses: [], related: [] };
        entries.set(stems.join(" "), entry);
        entry[list].push(sense);
      }
    }
  }
  const lines = ALTERNATIVES.trim().split("\n");
  const alternativeGroups = new Map(
    lines.flatMap((line, index) => line.split(" ").map((word) => [stemmer(word), index] as const)),
  );
  const numbers = new Map(
    NUMBER_WORDS.split(" ").map((entry, index) => [entry.replace(/=.*/, ""), entry.split("=")[1] ?? String(index)]),
  );
  const spellings = new Map(SPELLINGS.split(" ").map((pair) => pair.split("=") as [string, string]));
  cachedLexicon = { entries, phraseStarts, alternativeGroups, numbers, spellings };
  return cachedLexicon;
}

/** Segments the ideographs in `text` by longest match against the lexicon. An unmatched character becomes one token. */
function segmentIdeographs(text: string, { entries }: Lexicon): string[] {
  const words: string[] = [];
  for (let offset = 0; offset < text.length; offset += words.at(-1)?.length ?? 1) {
    const prefixes = [4, 3, 2].map((length) => text.slice(offset, offset + length));
    words.push(prefixes.find((word) => entries.has(word) || STOP_WORD.test(word)) ?? text.charAt(offset));
  }
  return words;
}

export function tokenizeText(text: string): string[] {
  const withoutClitics = /['’`]/.test(text)
    ? text.replace(/\b(?:[ldnjs]|qu)['’](?=[a-zà-ÿ]{3})|['’]s\b/gi, "").replaceAll("`any`", "anytype")
    : text;
  // A hyphen inside a word separates tokens. A leading hyphen is retained as part of a command-line flag.
  const normalized = foldText(withoutClitics).replace(/\b-\b|\*\*(?![/.])/g, " ");
  const tokens = normalized.match(TOKEN) ?? [];
  if (!IDEOGRAPH.test(normalized)) return tokens;
  return tokens.flatMap((token) => (IDEOGRAPH.test(token) ? segmentIdeographs(token, getLexicon()) : token));
}

const CONTRAST = /^(?:without|instead|rather|sin|ohne|statt|sans)$/;

/** The context-independent properties of a token. */
interface TokenInfo extends Omit<Term, "negated"> {
  /** The stem under which the lexicon stores the token, also within phrases. */
  key: string;
  isStopWord: boolean;
  isNegation: boolean;
  startsPhrase: boolean;
}

const STEM_PREFIX_LENGTH = 5;
/** The cache is a plain `Map` that is cleared when full, because it is read for every token and an LRU is slower. */
const TOKEN_CACHE_SIZE = 20_000;
const tokenCache = new Map<string, TokenInfo>();

function getTokenInfo(
  token: string,
  { entries, phraseStarts, alternativeGroups, numbers, spellings }: Lexicon,
): TokenInfo {
  const cached = tokenCache.get(token);
  if (cached) return cached;
  const key = stemmer(spellings.get(token) ?? token);
  const number = numbers.get(token) ?? (/^\d/.test(token) ? token.replace(/,(?=\d{3})/g, "") : undefined);
  const isLiteral = number === undefined && /^[-.]|\w[./*_]+\w|\/$/.test(token);
  const isStopWord = STOP_WORD.test(token);
  const stem = number ?? (isLiteral ? token.replace(/^\.\/|\/$/g, "") : key);
  const tokenInfo: TokenInfo = {
    key,
    isStopWord,
    stem,
    stemPrefix: stem.slice(0, STEM_PREFIX_LENGTH),
    kind: number !== undefined ? "number" : isLiteral ? "literal" : "word",
    weight: isLiteral ? 1.5 : isStopWord || LOW_WEIGHT_STEM.test(key) || token.length === 1 ? 0.4 : 1,
    senses: entries.get(key)?.senses ?? [],
    related: entries.get(key)?.related ?? [],
    alternativeGroup: alternativeGroups.get(key),
    isNegation: NEGATION.test(token) || CONTRAST.test(token),
    startsPhrase: phraseStarts.has(key),
  };
  if (tokenCache.size >= TOKEN_CACHE_SIZE) tokenCache.clear();
  tokenCache.set(token, tokenInfo);
  return tokenInfo;
}

export function extractTerms(tokens: readonly string[]): Term[] {
  const lexicon = getLexicon();
  const tokenInfos = tokens.map((token) => getTokenInfo(token, lexicon));
  const terms: Term[] = [];
  let negated = false;
  let phrase = { start: -1, end: 0, senses: [] as number[], related: [] as number[] };
  for (let index = 0; index < tokenInfos.length; index++) {
    const {
      key,
      isStopWord,
      isNegation,
      startsPhrase,
      stem,
      stemPrefix,
      kind,
      weight,
      senses,
      related,
      alternativeGroup,
    } = tokenInfos[index] as TokenInfo;
    negated ||= isNegation;
    let phraseKey = key;
    for (let end = index + 1; startsPhrase && end < tokenInfos.length && lexicon.phraseStarts.has(phraseKey); end++) {
      phraseKey += ` ${tokenInfos[end]?.key}`;
      const entry = lexicon.entries.get(phraseKey);
      if (entry) phrase = { start: index, end: end + 1, senses: entry.senses, related: entry.related };
    }
    if (isStopWord && phrase.start !== index) continue;
    const inPhrase = index < phrase.end;
    terms.push({
      stem,
      stemPrefix,
      kind,
      weight,
      senses: inPhrase ? [...phrase.senses, ...senses] : senses,
      related: inPhrase ? [...phrase.related, ...related] : related,
      alternativeGroup,
      durationSeconds: getDurationSeconds(tokenInfos, index),
      negated,
    });
  }
  return terms;
}

const hasSharedWordSense = (a: number[], b: number[]): boolean => a.some((sense) => b.includes(sense));

/** Returns the similarity of `a` and `b`, from 0 for unrelated terms to 1 for equal stems. */
export function computeSimilarity(a: Term, b: Term): number {
  if (a.durationSeconds !== undefined && a.durationSeconds === b.durationSeconds) return 1;
  if (a.stem === b.stem) return 1;
  if (a.kind === "literal" && b.kind === "literal")
    return a.stem.endsWith(`/${b.stem}`) || b.stem.endsWith(`/${a.stem}`) ? 0.8 : 0.3;
  if (a.kind === "number" || b.kind === "number") return a.kind === b.kind ? 0.3 : 0;
  if (a.alternativeGroup !== undefined && a.alternativeGroup === b.alternativeGroup) return 0.4;
  if (hasSharedWordSense(a.senses, b.senses)) return 0.8;
  if (a.stemPrefix === b.stemPrefix) return 0.6;
  return hasSharedWordSense(a.senses, b.related) || hasSharedWordSense(a.related, b.senses) ? 0.4 : 0;
}
