import { stripByteOrderMark } from "../util/text.ts";
export interface Span {
  start: number;
  /** The exclusive end offset. */
  end: number;
}

/** A fenced block. Its span runs from the start of the opening line through the line terminator of the closing line. */
export interface Block extends Span {
  closed: boolean;
  quoted: boolean;
  /** The 1-based line number of the opening fence. */
  line: number;
  /** The lines between the fences, with any blockquote prefix removed. */
  body: string[];
}

export interface MarkdownRegions {
  blocks: Block[];
  /** Fenced blocks whose info string is not `constraints`. Their content declares no rules. */
  code: Block[];
  comments: Span[];
}

interface OpenBlock extends Block {
  fence: string;
  indent: number;
  isConstraintsBlock: boolean;
}

const FENCE_PATTERN = /^([\s>]{0,200}(?:(?:[-*+]|\d{1,9}[.)])[ \t][\s>]{0,40}){0,8})(`{3,}|~{3,})/;

function parseOpeningFence(text: string, start: number, line: number): OpenBlock | undefined {
  const [opening, prefix = "", fence = ""] = FENCE_PATTERN.exec(text) ?? [];
  if (opening === undefined) return undefined;
  const infoString = text.slice(opening.length);
  if (fence.startsWith("`") && infoString.includes("`")) return undefined;
  const isConstraintsBlock = /^\s*constraints(?![\p{L}\p{N}_.-])/iu.test(infoString);
  const quoted = prefix.includes(">");
  return { start, end: start, closed: false, line, body: [], fence, quoted, indent: prefix.length, isConstraintsBlock };
}

function isClosingFence(openBlock: OpenBlock, text: string): boolean {
  const [closing, prefix = "", fence = ""] = FENCE_PATTERN.exec(text) ?? [];
  if (closing === undefined || !fence.startsWith(openBlock.fence) || text.slice(closing.length).trim() !== "")
    return false;
  // In a code block, a fence that is in a blockquote or indented by 4 or more extra columns is part of the content.
  return (
    openBlock.isConstraintsBlock || (prefix.length < openBlock.indent + 4 && (openBlock.quoted || prefix.trim() === ""))
  );
}

/** Returns the index of the first `<!--` in `text` at or after `fromIndex` that is outside inline code, or -1. */
function findCommentStart(text: string, fromIndex: number): number {
  if (!text.includes("<!--", fromIndex)) return -1;
  const tokenPattern = /`[^`]{0,500}`|<!--/g;
  tokenPattern.lastIndex = fromIndex;
  for (let match = tokenPattern.exec(text); match; match = tokenPattern.exec(text))
    if (match[0] === "<!--") return match.index;
  return -1;
}

/** Finds the fenced blocks and HTML comments in `text`. Unlike in CommonMark, a fence may have any indentation. */
export function findMarkdownRegions(text: string): MarkdownRegions {
  const regions: MarkdownRegions = { blocks: [], code: [], comments: [] };
  if (!/```|~~~|<!--/.test(text)) return regions;
  const lastCommentEnd = text.lastIndexOf("-->");
  let openBlock: OpenBlock | undefined;
  let commentEnd = 0;
  const closeBlock = (
    { start, line, body, quoted, isConstraintsBlock }: OpenBlock,
    end: number,
    closed: boolean,
  ): undefined => {
    regions[isConstraintsBlock ? "blocks" : "code"].push({ start, end, closed, quoted, line, body });
  };

  const byteOrderMarkLength = text.length - stripByteOrderMark(text).length;
  let line = 0;
  for (const { 0: lineWithTerminator, 1: content = "", index } of text.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) {
    line++;
    if (openBlock?.quoted && !/^\s*>/.test(content)) openBlock = closeBlock(openBlock, index, false);
    if (openBlock) {
      if (isClosingFence(openBlock, content))
        openBlock = closeBlock(openBlock, index + lineWithTerminator.length, true);
      else openBlock.body.push(openBlock.quoted ? content.replace(/^(?:\s{0,40}>){1,20}/, "") : content);
      continue;
    }
    if (commentEnd <= index) openBlock = parseOpeningFence(content, Math.max(index, byteOrderMarkLength), line);
    while (!openBlock) {
      const start = findCommentStart(content, Math.max(0, commentEnd - index));
      if (start < 0 || index + start + 2 > lastCommentEnd) break;
      commentEnd = text.indexOf("-->", index + start + 2) + 3;
      regions.comments.push({ start: index + start, end: commentEnd });
    }
  }
  if (openBlock) closeBlock(openBlock, text.length, false);
  return regions;
}

/** Returns the `constraints` blocks in `text`, excluding those nested in another fenced block or in an HTML comment. */
export function findBlocks(text: string): Block[] {
  return findMarkdownRegions(text).blocks;
}

/** Removes the content of `spans` from `text` but preserves their line terminators, so line numbers are unchanged. */
export function blankSpans(text: string, spans: readonly Span[]): string {
  let result = "";
  let position = 0;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    if (end <= position) continue;
    const blankStart = Math.max(start, position);
    result += text.slice(position, blankStart) + text.slice(blankStart, end).replace(/[^\r\n]+/g, "");
    position = end;
  }
  return result + text.slice(position);
}
