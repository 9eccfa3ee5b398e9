import type { Candidate } from "./candidates.ts";
import { classifyConstruction } from "./constructions.ts";
import { recordSentenceFeatures } from "./document-features.ts";
import { hasTag } from "./terms.ts";

/** Receives one feature of the classifier, as the words of its name. */
type FeatureSink = (first: string, second?: string, third?: string, fourth?: string) => void;

export const isBoldText = (text: string): boolean => /^\*\*[^*]+\*\*:?$/.test(text);

/**
 * Returns true for a heading that is only a title ("## Commit guidelines") and not a rule ("## Never commit secrets").
 */
function isTitle(candidate: Candidate): boolean {
  const { block, terms } = candidate;
  // A list item that is entirely bold and has subitems, such as "1. **File naming**", serves as a heading.
  const isItemTitle = block.isLeadIn && terms.length <= 4 && isBoldText(block.text);
  if (block.form !== "heading" && !isItemTitle) return false;
  if (hasTag(terms[0], "must") && hasTag(terms.at(-1), "rulesHeading")) return true;
  const directiveConstructions =
    /^(?:prohibition|never|always|no|only|avoid|must|prefer|choice|use|keep|do-not-modify|ask-first|you-.*|non-english-.*)$/;
  return terms.length < 3 || !directiveConstructions.test(classifyConstruction(candidate) ?? "");
}

/** Passes each feature of `candidate` to `recordFeature`. Returns false if `candidate` is a title or has only fillers. */
export function recordFeatures(candidate: Candidate, recordFeature: FeatureSink): boolean {
  if (isTitle(candidate) || candidate.terms.every((term) => hasTag(term, "punctuation", "filler"))) return false;
  recordSentenceFeatures(candidate, recordFeature);
  return true;
}

/** Returns the feature names of `candidate` for training and explanations, or undefined if it has none. */
export function listFeatureNames(candidate: Candidate): string[] | undefined {
  const names: string[] = [];
  const recordFeature: FeatureSink = (...words) => names.push(words.filter((word) => word !== undefined).join(" "));
  return recordFeatures(candidate, recordFeature) ? names : undefined;
}
