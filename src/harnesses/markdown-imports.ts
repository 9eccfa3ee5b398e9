import { blankSpans, findMarkdownRegions } from "../constraints/blocks.ts";
import type { RuleFileImports } from "./harness.ts";

/** Removes the lines of indented code blocks. An indented line that continues a paragraph or a list is retained. */
function removeIndentedCode(text: string): string {
  let isInList = false;
  let canStartCode = true;
  const isProseLine = (line: string): boolean => {
    const isBlank = line.trim() === "";
    if (!isBlank && /^(?: {4}|\t)/.test(line) && canStartCode && !isInList) return false;
    if (/^ {0,3}(?:[-*+]|\d+[.)])\s/.test(line)) isInList = true;
    else if (/^\S/.test(line) && canStartCode) isInList = false;
    canStartCode = isBlank || line.startsWith("#");
    return true;
  };
  return text.split("\n").filter(isProseLine).join("\n");
}

/** Only the text nodes of the Markdown contain imports, so code and comments are ignored. */
function findImportPaths(text: string): string[] {
  const { blocks, code, comments } = findMarkdownRegions(text);
  const prose = removeIndentedCode(blankSpans(text, [...blocks, ...code, ...comments]))
    .replace(/(`{1,3})[^`\n]+\1/g, " ")
    .replace(/[*[\]]/g, " ");
  return Array.from(prose.matchAll(/(?<!\S)@((?:[^\s\\#]|\\ )+)/g), ([, path = ""]) =>
    path.replaceAll("\\ ", " ").replace(/[.,;:!?)]{1,4}$/, ""),
  );
}

/** The `@path` imports of a harness that parses its rule files as Markdown. */
export const markdownImports: RuleFileImports = {
  maxDepth: 4,
  boundary: "working-directory",
  allowsExternalUserImports: true,
  findPaths: findImportPaths,
};
