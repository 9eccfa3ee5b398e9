// This is the only module that imports the `unbash` parser.
export type {
  Assignment,
  Command,
  For,
  ParameterExpansionPart,
  Redirection,
  Select,
  SyntaxNode,
  While,
  Word,
  WordPart,
} from "unbash";
export { forEachChild, parse } from "unbash";

const MAX_EXPANSION_DEPTH = 32;

/**
 * Returns the length of the prefix of `text` that stays within `MAX_EXPANSION_DEPTH`. The limit is needed because the
 * parser rescans the remaining text at each nesting level.
 */
export function getParsableLength(text: string): number {
  let depth = 0;
  for (const { 0: delimiter, index } of text.includes("$") ? text.matchAll(/\$[({]+|[)}]/g) : []) {
    depth = delimiter[0] === "$" ? depth + delimiter.length - 1 : Math.max(depth - 1, 0);
    if (depth > MAX_EXPANSION_DEPTH) return index;
  }
  return text.length;
}
