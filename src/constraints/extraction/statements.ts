import { type ClauseAnalysis, RULE_CONFIDENCE_THRESHOLD } from "./analyze.ts";
import { isImperative } from "./clause-structure.ts";
import { joinWords } from "./directives.ts";
import * as patterns from "./lexicon/changes.ts";
import { parseRequirements, type Stance } from "./stance.ts";
import { containsTag, type Term } from "./terms.ts";

/** The properties of a message clause that can change a rule. They are computed once and compared with each rule. */
export interface Statement extends Stance {
  analysis: ClauseAnalysis;
  terms: readonly Term[];
  normalizedText: string;
  isPermission: boolean;
  isWaiver: boolean;
  isRetraction: boolean;
  /** True if the clause tells the agent to proceed, such as "go ahead". */
  isApproval: boolean;
  isCommand: boolean;
  /** True if the grammar accepted the clause as a rule. */
  isRule: boolean;
  /** True if a word such as "now" or "again" marks the sentence as a persistent change. */
  isPersistent: boolean;
  /** True if any clause of the message revises an earlier instruction. */
  isRevision: boolean;
  /** True for a question, a one-time permission or a deferral, none of which changes a rule. */
  isIgnored: boolean;
}

const statementCache = new WeakMap<readonly ClauseAnalysis[], Statement[]>();

export function parseStatements(analyses: readonly ClauseAnalysis[]): Statement[] {
  const cached = statementCache.get(analyses);
  if (cached) return cached;
  const clauseTexts = analyses.map(({ candidate }) => joinWords(candidate.terms));
  const isRevision = clauseTexts.some((text) => patterns.REVISION.test(text));
  const isOneTimeException = clauseTexts.some((text) => patterns.ONE_TIME_EXCEPTION.test(text));
  const statements = analyses.map((analysis, index): Statement => {
    const { terms, sentence, block, structure } = analysis.candidate;
    const normalizedText = clauseTexts[index] as string;
    const sentenceText = sentence.length === terms.length ? normalizedText : joinWords(sentence);
    const isQuestion = terms.at(-1)?.word === "?" || structure.head === "wh";
    const isApproval = patterns.APPROVAL.test(normalizedText);
    return {
      ...parseRequirements(terms, block.text),
      analysis,
      terms,
      normalizedText,
      isPermission: patterns.PERMISSION.test(normalizedText),
      isWaiver: patterns.WAIVER.test(normalizedText) && !containsTag(terms, "symptom"),
      isRetraction: patterns.RETRACTION.test(normalizedText),
      isApproval,
      isCommand: isApproval || isImperative(structure),
      isRule: analysis.confidence >= RULE_CONFIDENCE_THRESHOLD,
      isPersistent: patterns.PERSISTENCE.test(sentenceText),
      isRevision,
      isIgnored:
        isOneTimeException ||
        isQuestion ||
        patterns.ONE_TIME_PERMISSION.test(sentenceText) ||
        patterns.UNCOMMITTED_STATEMENT.test(normalizedText),
    };
  });
  statementCache.set(analyses, statements);
  return statements;
}
