import { expand as expandBraces } from "brace-expansion";
import { AnalysisLimitError } from "../effect-log.ts";
import type { LazyOutput } from "../lazy-output.ts";
import { createWildcardMatcher, decodeSentinels, encodeGlob, isStatic, STAR, UNKNOWN } from "../sentinels.ts";
import type { ParameterExpansionPart, SyntaxNode, Word, WordPart } from "./syntax.ts";

export interface WordContext {
  /** Returns the elements of the variable `name`, or undefined if its value is not available. */
  getVariable(name: string): string[] | undefined;
  /** Analyzes the commands in the substitution `node` and returns their standard output. */
  evaluateSubstitution(node: SyntaxNode): LazyOutput;
}

// `FIELD_SEPARATOR` is the sentinel for a word-splitting boundary, and `EMPTY_FIELD` for a quoted empty string.
// `BRACE_METACHARACTERS` are encoded outside brace expressions so that brace expansion ignores them.
const FIELD_SEPARATOR = "\ufdda";
const EMPTY_FIELD = "\ufdd5";
const BRACE_METACHARACTERS = "{},\\";
const MAX_BRACE_WORD_COUNT = 1000;
const MAX_BRACE_LENGTH = 4096;
const MAX_WORD_LENGTH = 16 * 1024 * 1024;
const MAX_TRIMMED_LENGTH = 1024;
const PLAIN_WORD_PATTERN = /^[\w./:=,@%+-]+$/;

/**
 * Expands `word` into fields, leaving glob sentinels in place. If `skipSubstitutionOutput` is true, command
 * substitutions expand to `UNKNOWN`.
 */
export function expandWord(word: Word, context: WordContext, skipSubstitutionOutput = false): string[] {
  // Reading `word.parts` scans the word again, which a word without special characters does not need.
  if (PLAIN_WORD_PATTERN.test(word.text)) return [word.text];
  const { parts } = word;
  if (!parts) return [expandTilde(word.value, word, context)];
  const hasBraceExpansion = parts.some((part) => part.type === "BraceExpansion");
  let text = "";
  for (const part of parts) {
    const expandedPart = expandPart(part, context, false, skipSubstitutionOutput);
    text +=
      hasBraceExpansion && part.type !== "BraceExpansion" ? encodeBraceMetacharacters(expandedPart) : expandedPart;
    if (text.length > MAX_WORD_LENGTH) throw new AnalysisLimitError();
  }
  const fields: string[] = [];
  for (const variant of hasBraceExpansion ? expandBraceVariants(text) : [text]) {
    for (const field of expandTilde(variant, word, context).split(FIELD_SEPARATOR))
      if (field !== "") fields.push(field.replaceAll(EMPTY_FIELD, ""));
  }
  return fields;
}

/** Expands `word` without word splitting or pathname expansion, as in an assignment. */
export function expandText(word: Word, context: WordContext): string {
  return expandTilde(word.parts ? joinWordParts(word.parts, context) : word.value, word, context);
}

export function joinWordParts(parts: readonly WordPart[], context: WordContext): string {
  return expandQuotedParts(parts, context, false).replaceAll(FIELD_SEPARATOR, " ").replaceAll(EMPTY_FIELD, "");
}

function expandQuotedParts(parts: readonly WordPart[], context: WordContext, skipSubstitutionOutput: boolean): string {
  let text = "";
  for (const part of parts) {
    text += expandPart(part, context, true, skipSubstitutionOutput);
    if (text.length > MAX_WORD_LENGTH) throw new AnalysisLimitError();
  }
  return text;
}

function expandPart(part: WordPart, context: WordContext, isQuoted: boolean, skipSubstitutionOutput: boolean): string {
  const joinFields = (values: string[]): string =>
    isQuoted
      ? values.join(FIELD_SEPARATOR)
      : encodeGlob(values.join(FIELD_SEPARATOR)).replace(/[ \t\n]+/g, FIELD_SEPARATOR);
  switch (part.type) {
    case "Literal":
      return part.value;
    case "SingleQuoted":
    case "AnsiCQuoted":
      return part.value || EMPTY_FIELD;
    case "DoubleQuoted":
    case "LocaleString":
      return (
        expandQuotedParts(part.parts, context, skipSubstitutionOutput) || (part.text.includes("@") ? "" : EMPTY_FIELD)
      );
    case "Glob":
      return isQuoted ? part.value : encodeGlob(part.value);
    case "BraceExpansion":
      if (!part.parts) return isQuoted ? part.text : encodeGlob(part.text);
      return `{${part.parts.map((innerPart) => expandPart(innerPart, context, isQuoted, skipSubstitutionOutput)).join("")}}`;
    case "SimpleExpansion": {
      const name = part.text.slice(1);
      const values = context.getVariable(name) ?? [UNKNOWN];
      return joinFields(name === "@" || name === "*" ? values : values.slice(0, 1));
    }
    case "ParameterExpansion":
      return joinFields(expandParameter(part, context));
    case "CommandExpansion": {
      const output = context.evaluateSubstitution(part);
      return skipSubstitutionOutput || !output ? UNKNOWN : joinFields([output().trimEnd()]);
    }
    case "ProcessSubstitution":
      context.evaluateSubstitution(part);
      return "/dev/fd/63";
    default:
      context.evaluateSubstitution(part);
      return UNKNOWN;
  }
}

function expandParameter(part: ParameterExpansionPart, context: WordContext): string[] {
  const { parameter, index, operation, prefix } = part;
  const elements = prefix ? undefined : context.getVariable(parameter);
  const subscript = index ? expandText(index, context) : /^[@*]$/.test(parameter) ? "@" : "0";
  const values =
    subscript === "@" || subscript === "*" ? elements : elements && [elements[Number(subscript)] ?? UNKNOWN];
  if (!operation) return values ?? [UNKNOWN];
  const expandPattern = (word: Word): string => encodeGlob(expandText(word, context));
  switch (operation.type) {
    case "Default": {
      const operand = expandText(operation.operand, context);
      if (operation.operator.endsWith("?")) return values ?? [UNKNOWN];
      if (operation.operator.endsWith("+")) return values ? [values[0] ? operand : ""] : [UNKNOWN];
      return values?.[0] ? values : [operand];
    }
    case "Remove": {
      const pattern = expandPattern(operation.operand);
      return (values ?? [UNKNOWN]).map((value) => removeAffix(value, pattern, operation.operator));
    }
    case "Replace": {
      const [searchText, replacement] = [expandPattern(operation.pattern), expandText(operation.replacement, context)];
      return (values ?? [UNKNOWN]).map((value) => {
        if (searchText !== decodeSentinels(searchText) || searchText === "") return UNKNOWN;
        if (operation.operator === "/#")
          return value.startsWith(searchText) ? replacement + value.slice(searchText.length) : value;
        if (operation.operator === "/%")
          return value.endsWith(searchText) ? value.slice(0, -searchText.length) + replacement : value;
        return operation.operator === "/"
          ? value.replace(searchText, () => replacement)
          : value.replaceAll(searchText, () => replacement);
      });
    }
    default:
      context.evaluateSubstitution(part);
      return [UNKNOWN];
  }
}

/** Removes the prefix or suffix of `value` that matches `pattern`. `operator` is `#`, `##`, `%` or `%%`. */
function removeAffix(value: string, pattern: string, operator: string): string {
  if (!isStatic(pattern) || value.length + pattern.length > MAX_TRIMMED_LENGTH) return UNKNOWN;
  if (!isStatic(value) && pattern.includes(STAR)) return UNKNOWN;
  const matchesPattern = createWildcardMatcher(pattern);
  for (let step = 0; step <= value.length; step++) {
    const length = operator.length === 1 ? step : value.length - step;
    const splitIndex = operator[0] === "#" ? length : value.length - length;
    const [prefix, suffix] = [value.slice(0, splitIndex), value.slice(splitIndex)];
    if (matchesPattern(operator[0] === "#" ? prefix : suffix)) return operator[0] === "#" ? suffix : prefix;
  }
  return value;
}

function encodeBraceMetacharacters(text: string): string {
  return text.replace(/[{},\\]/g, (character) => String.fromCharCode(0xfdd6 + BRACE_METACHARACTERS.indexOf(character)));
}

function expandBraceVariants(text: string): string[] {
  if (text.length > MAX_BRACE_LENGTH) return [UNKNOWN];
  const variants = expandBraces(text, { max: MAX_BRACE_WORD_COUNT }).map((variant) =>
    variant.replace(/[\ufdd6-\ufdd9]/g, (sentinel) => BRACE_METACHARACTERS.charAt(sentinel.charCodeAt(0) - 0xfdd6)),
  );
  return variants.length < MAX_BRACE_WORD_COUNT ? variants : [...variants, UNKNOWN];
}

function expandTilde(text: string, word: Word, context: WordContext): string {
  if (word.text[0] !== "~") return text;
  return text.replace(
    /^~[^/]*/,
    (tilde) => context.getVariable(tilde === "~" ? "HOME" : tilde === "~+" ? "PWD" : "")?.[0] ?? UNKNOWN,
  );
}
