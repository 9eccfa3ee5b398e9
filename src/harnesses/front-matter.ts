import { stripByteOrderMark } from "../util/text.ts";

/**
 * Returns the front matter of `document`, and its text with the front matter replaced by blank lines. Unless
 * `isFrontMatterExpected`, the front matter must start with a YAML key, because `---` is also a horizontal rule.
 */
export function splitFrontMatter(
  document: string,
  isFrontMatterExpected: boolean,
): { frontMatter: string; text: string } {
  const text = stripByteOrderMark(document).replace(/\r{1,2}\n|\r/g, "\n");
  const contentStart = /^\s*---[ \t]*\n/.exec(text)?.[0].length;
  const closingMatch = contentStart === undefined ? null : /^(?:---|\.\.\.)[ \t]*$/m.exec(text.slice(contentStart));
  if (contentStart === undefined || !closingMatch) return { frontMatter: "", text };
  const frontMatter = text.slice(contentStart, contentStart + closingMatch.index);
  if (!isFrontMatterExpected && (!/^[a-z][\w-]*:/.test(frontMatter.trimStart()) || /^(?:```|~~~)/m.test(frontMatter)))
    return { frontMatter: "", text };
  const end = contentStart + closingMatch.index + closingMatch[0].length;
  return { frontMatter, text: text.slice(0, end).replace(/[^\n]+/g, "") + text.slice(end) };
}
