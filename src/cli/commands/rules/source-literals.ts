/** Finds the rules that an application states in code. The file is read as text and never executed. */
import { getDocumentRules, getPolicyRules } from "../../../constraints/rule-sources.ts";
import type { Rule } from "../../../events.ts";
import { readTextFile } from "../../../system/files.ts";

/** A rule whose origin and severity are unknown, because only its text was matched. */
export type SourceRule = Pick<Rule, "id" | "text" | "exportId" | "source">;

/** One pattern for each kind of quote, so that an apostrophe in a comment cannot hide a literal of another kind. */
const LITERAL_PATTERNS = [/"((?:[^"\\\n]|\\.)*)"/g, /'((?:[^'\\\n]|\\.)*)'/g, /`((?:[^`\\]|\\[\s\S])*)`/g];
/** Matches the quotes and the operator between two concatenated literals. */
const CONCATENATION_PATTERN = /(["'`])\s*\+\s*\1/g;
const ESCAPED_CHARACTERS: Record<string, string> = { n: "\n", r: "\r", t: "\t", "\n": "" };

function decodeEscapes(literal: string): string {
  return literal.replace(/\\(?:u([\da-f]{4})|([\s\S]))/gi, (_, hexDigits?: string, character = "") =>
    hexDigits ? String.fromCharCode(Number.parseInt(hexDigits, 16)) : (ESCAPED_CHARACTERS[character] ?? character),
  );
}

/**
 * Returns every text in `file` that can be a rule: each string literal and each line, their sentences, and the rules
 * that they state as a prompt. Most are not rules, so a candidate is meaningful only if its `exportId` matches.
 */
export function findRuleCandidates(file: string): SourceRule[] {
  const code = readTextFile(file).replace(CONCATENATION_PATTERN, "");
  const literals = LITERAL_PATTERNS.flatMap((pattern) =>
    [...code.matchAll(pattern)].map(([, literal = ""]) => decodeEscapes(literal)),
  ).filter((literal) => /\S\s+\S|[^ -~]/.test(literal));
  const sentences = [...literals, code]
    .flatMap((text) => text.split("\n"))
    .map((line) => line.replace(/^\s*[-*]\s/, ""))
    .flatMap((line) => [line, ...line.split(/(?<=[.!?])\s+/)]);
  const documents = /\.(?:mdc?|txt)$/i.test(file) ? [code] : literals;
  return [
    ...documents.flatMap((text) => getDocumentRules({ origin: "system", source: file, text }, {})),
    ...getPolicyRules([...new Set([...literals, ...sentences])].filter((text) => text.trim() !== "")),
  ].map(({ id, text, exportId }) => ({ id, text, exportId, source: file }));
}
