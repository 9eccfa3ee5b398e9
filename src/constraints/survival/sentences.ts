import { foldText } from "../text/normalize.ts";
import { isRemark } from "./remarks.ts";
import { extractTerms, type Term, tokenizeText } from "./terms.ts";

export interface Clause {
  text: string;
  tokens: string[];
  terms: Term[];
}

export class Sentence {
  #clauses: Clause[] | undefined;
  readonly text: string;
  readonly index: number;
  /** The heading or the label, such as "Rules:", that precedes the sentence. */
  readonly leadIn: string;
  /** The index of the paragraph or list that contains the sentence. */
  readonly blockIndex: number;

  constructor(text: string, index: number, leadIn: string, blockIndex: number) {
    this.text = text;
    this.index = index;
    this.leadIn = leadIn;
    this.blockIndex = blockIndex;
  }

  /** The clauses other than remarks. They are parsed lazily, because most sentences are not a candidate for any rule. */
  get clauses(): Clause[] {
    this.#clauses ??= parseClauses(this.text).filter(
      ({ text }, index) => index === 0 || !(REMARK_START.test(text) && isRemark(foldText(text))),
    );
    return this.#clauses;
  }
}

/** Matches one sentence. A sentence of more than 600 characters is split, which bounds the cost of each comparison. */
const SENTENCE = /.{1,600}?(?:(?<!\b(?:e\.g|i\.e|vs|etc|Dr|Mr|Ms|Mrs))[.!?]["”*)]{0,3}(?=\s|$)|[。！？]|$)|.{1,600}/g;
const CLAUSE_BREAK =
  /(?<=[;:,]\s|[；：，、])|(?<![;:,])(?=\s(?:[(—–“]|"(?=[\w'’,]+ [\w'’,]+ )|- |but |(?:al)?though |and (?:that|does|do|don'?t|please|pls|always|make sure|to|the|no|not|never|every|all|wants|must)\b))/;
/** Matches attribution and emphasis phrases, such as "the user said", which are not part of the content of a rule. */
const ATTRIBUTION =
  /\b(?:as )?(?:the )?(?:user|they|operator)(?:'s)? (?:\w+ly |also |has |have |had )*(?:asked|requested|said|stated|emphasi[sz]ed|insisted|specified|noted|told|reminded|clarified|corrected|pointed out|instruct(?:ed|ions?)|feedback|correction|request(?=\)))\b(?: me\b)?|\b(?:remember|note) that\b|\b(?:from now on|going forward|make sure|at all times|under any circumstances)\b/gi;
/** Matches the phrases that only introduce a request. Their negation or permission is not that of the rule. */
const REQUEST_PHRASE =
  /\b(?:(?:don['’]?t|do not|never) forget to|(?:ok(?:ay)?,? )?(?:can|could) (?:you|we)(?! not))\b/gi;
const REMARK_START = /^\s*(?:[(—–-]|(?:but|(?:al)?though|however|yet|which|this|that|it|not|earlier|previous|I)\b)/i;
const MAX_CLAUSE_COUNT = 16;
const BULLET = /^\s*(?:[-*•+]|\d{1,3}[.)])\s+(?:\[[ x]\]\s+)?/;
const HEADING = /^\s*(?:#{1,6}\s|<[\w-]+>\s*$|\*\*[^*]+\*\*:?\s*$)|[:：]\*{0,2}\s*$/;
/** Matches the opening fence of source code, which is skipped. A fence of a text format can contain the summary. */
const CODE_FENCE = /^\s*```(?!md|markdown|te?xt|plain|xml|ya?ml|json|constraints)\w+\s*$/i;
const LABEL = /^([^:：.]{2,70})[:：](?:\s|(?=[^ -~]))/;

export function parseClauses(text: string): Clause[] {
  const parts = text.replace(REQUEST_PHRASE, "please").split(CLAUSE_BREAK);
  return [...parts.slice(0, MAX_CLAUSE_COUNT - 1), parts.slice(MAX_CLAUSE_COUNT - 1).join("")]
    .filter((part) => part !== "")
    .map((part) => {
      const tokens = tokenizeText(part);
      const withoutAttribution = part.replace(ATTRIBUTION, " ");
      return {
        text: part,
        tokens,
        terms: extractTerms(withoutAttribution === part ? tokens : tokenizeText(withoutAttribution)),
      };
    });
}

export function splitSentences(summary: string): Sentence[] {
  const sentences: Sentence[] = [];
  let heading = "";
  let blockIndex = 0;
  let inList = false;
  let inCode = false;
  // A line that starts with a lowercase letter is joined to the previous line, because it is a wrapped continuation.
  for (const line of summary.replace(/(?<=[\p{L},])[ \t]?(?:\r\n?|\n)[ \t]{0,20}(?=\p{Ll})/gu, " ").split(/\r\n?|\n/)) {
    if (line.includes("```")) inCode = !inCode && CODE_FENCE.test(line);
    if (inCode) continue;
    const content = line.replace(BULLET, "");
    const isItem = content !== line;
    if (line.trim() === "") {
      blockIndex++;
      continue;
    }
    if (inList && !isItem && !/^\s/.test(line)) [heading, blockIndex] = ["", blockIndex + 1];
    inList = isItem || (inList && /^\s/.test(line));
    let leadIn = heading;
    for (const piece of content.match(SENTENCE) ?? []) {
      const text = piece.trim();
      leadIn = LABEL.exec(text)?.[1] ?? leadIn;
      if (text !== "") sentences.push(new Sentence(text, sentences.length, leadIn, blockIndex));
    }
    if (HEADING.test(content.slice(-200)))
      [heading, blockIndex, inList] = [sentences.at(-1)?.text ?? "", blockIndex + 1, false];
  }
  return sentences;
}

/** Limits each posting list, which bounds lookup cost. A key in more sentences than this does not distinguish them. */
const MAX_POSTING_COUNT = 200;

/** A stem prefix, a sense index, or the bitwise complement of the index of a related sense. */
type IndexKey = string | number;

/** Returns the index keys to look up for a rule term, each with its similarity, in descending order of similarity. */
function getSearchKeys({ stemPrefix, senses, related }: Term): [IndexKey, number][] {
  const relatedKeys = [...related, ...senses.map((sense) => ~sense)];
  return [
    [stemPrefix, 1],
    ...senses.map((sense): [IndexKey, number] => [sense, 0.8]),
    ...relatedKeys.map((sense): [IndexKey, number] => [sense, 0.4]),
  ];
}

/** Returns, for each rule, the `maxCount` sentences that share the most terms with it. Uses an inverted index. */
export function findNearestSentences(rules: Term[][], sentences: Sentence[], maxCount: number): Sentence[][] {
  const postings = new Map(
    rules
      .flat()
      .flatMap(getSearchKeys)
      .map(([key]): [IndexKey, Sentence[]] => [key, []]),
  );
  for (const sentence of sentences) {
    const addPosting = (key: IndexKey): void => {
      const list = postings.get(key);
      if (list && list.length < MAX_POSTING_COUNT && list.at(-1) !== sentence) list.push(sentence);
    };
    for (const { stemPrefix, senses, related } of extractTerms(tokenizeText(sentence.text))) {
      addPosting(stemPrefix);
      for (const sense of senses) addPosting(sense);
      for (const sense of related) addPosting(~sense);
    }
  }
  // The threshold increases with the sentence count, because a small overlap in a long summary is coincidental.
  const minOverlap = 0.15 + 0.15 * Math.min(1, sentences.length / 80);
  return rules.map((terms) => {
    const totalWeight = terms.reduce((sum, { weight }) => sum + weight, 0);
    const overlapBySentence = new Map<Sentence, number>();
    for (const term of terms) {
      const matchedSentences = new Set<Sentence>();
      for (const [key, similarity] of getSearchKeys(term)) {
        for (const sentence of postings.get(key) ?? []) {
          if (!matchedSentences.has(sentence))
            overlapBySentence.set(
              sentence,
              (overlapBySentence.get(sentence) ?? 0) + (term.weight * similarity) / totalWeight,
            );
          matchedSentences.add(sentence);
        }
      }
    }
    // The length penalty prevents a long sentence, which overlaps with any rule, from outranking a short restatement.
    const getRankingScore = ([{ text }, overlap]: [Sentence, number]): number => overlap - text.length / 2000;
    const rankedSentences = [...overlapBySentence]
      .filter(([, overlap]) => overlap >= minOverlap)
      .sort((a, b) => getRankingScore(b) - getRankingScore(a));
    return rankedSentences.slice(0, maxCount).map(([sentence]) => sentence);
  });
}
