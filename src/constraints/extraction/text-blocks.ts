import type { Token } from "markdown-it";
import { createParser } from "./markdown-parser.cjs";

/** A Markdown heading, paragraph, list item or table row. `text` contains its wrapped lines, joined with spaces. */
export interface TextBlock {
  text: string;
  /** The 1-based number of the block's first line. */
  line: number;
  /** The offset in `text` of each line after the first. */
  lineOffsets: number[];
  form: "heading" | "paragraph" | "bullet" | "step" | "row";
  isQuoted: boolean;
  /** The nearest preceding heading. For a heading, this is its parent heading. */
  heading?: TextBlock;
  /** The block that introduces this list or table: the parent item, the preceding paragraph or the header row. */
  leadIn?: TextBlock;
  /** True if this block is the `leadIn` of another block. */
  isLeadIn: boolean;
}

/** Returns true if `line` continues the sentence of `previousLine`. */
export type ContinuationPredicate = (previousLine: string, line: string, inList: boolean) => boolean;

/** The decisions that the parser made for one line of a paragraph or a list item. */
export interface ParagraphLine {
  /** The line without the markers that the Markdown parser removes. */
  rawLine: string;
  parsedLine: ReturnType<typeof parseLine>;
  block: TextBlock;
  /** Set if the `ContinuationPredicate` was called for this line: its `inList` argument and its result. */
  continuation?: { inList: boolean; isContinued: boolean };
}

const LOOSE_BULLET =
  /^(?:[-*+]\s+|[•·▪●◦‣・–—]\s*|-(?=[A-Za-z\u00c0-\uffff])|(\d{1,3}[.)]\s+|\d{1,3}[、．]\s*|\(\d{1,3}\)\s*))/;
const CHECKBOX = /^\[[ xX]?\]\s+/;
const TAG_LINE = /^<(\/?)([\w -]{1,60})(?:\s[^<>]{0,200})?>$/;
const OUTER_TAGS = /^<[\w-]{1,60}(?: [^<>]{0,200})?>(?=[A-Z]|.{0,2000}<\/)|<\/[\w-]{1,60}>$/g;
const BOLD_LINE = /^(?:\*\*|__)(?:[^*_.:\s]{1,30} ){0,4}[^*_.:\s]{1,30}:?(?:\*\*|__)$/;
/** The parser's nesting limit. Each list uses two levels, and each block quote uses one. */
const MAX_NESTING_DEPTH = 100;
const PSEUDO_HEADING_LEVEL = 7;

let parser: ReturnType<typeof createParser> | undefined;

function parseBlockTokens(text: string): Token[] {
  // Only block tokens are needed. The `code` rule is disabled because a prompt embedded in source code is indented.
  parser ??= createParser({ maxNesting: MAX_NESTING_DEPTH }).disable(["code", "reference"]);
  const tokens: Token[] = [];
  parser.block.parse(text, parser, {}, tokens);
  return tokens;
}

/**
 * Removes the common indentation of `text`. The first line is ignored, because a template literal does not indent it.
 */
function removeCommonIndent(text: string): string {
  let commonIndent = Number.POSITIVE_INFINITY;
  for (const { 0: indent } of text.matchAll(/\n[ \t]*(?=\S)/g)) {
    commonIndent = Math.min(commonIndent, indent.length - 1);
    if (commonIndent < 4) return text;
  }
  return Number.isFinite(commonIndent)
    ? text.replace(new RegExp(`^[ \\t]{1,${commonIndent}}`, "gm"), "")
    : text.trimEnd();
}

/** The content of a paragraph's line, and each property of it that determines the block structure. */
export function parseLine(rawLine: string) {
  const [tag, closingSlash, tagName = ""] = TAG_LINE.exec(rawLine.trim()) ?? [];
  const text = rawLine.includes("<") ? rawLine.trim().replace(OUTER_TAGS, "") : rawLine.trim();
  const [bullet, numberPrefix] = LOOSE_BULLET.exec(text) ?? [];
  const checkbox = CHECKBOX.exec(text)?.[0] ?? "";
  const isTrimmed = rawLine !== text;
  return { text, tag, closingSlash, tagName, bullet, numberPrefix, checkbox, isBold: BOLD_LINE.test(text), isTrimmed };
}

class TextBlockBuilder {
  readonly blocks: TextBlock[] = [];
  readonly #linesByNumber: Map<number, ParagraphLine> | undefined;
  readonly #isContinuation: ContinuationPredicate;
  readonly #headings: { level: number; block: TextBlock }[] = [];
  readonly #lists: { form: TextBlock["form"]; leadIn?: TextBlock; item?: TextBlock; isTight?: boolean }[] = [];
  #quoteDepth = 0;
  #lastParagraph: TextBlock | undefined;

  constructor(isContinuation: ContinuationPredicate, linesByNumber?: Map<number, ParagraphLine>) {
    this.#linesByNumber = linesByNumber;
    this.#isContinuation = isContinuation;
  }

  addTokens(tokens: readonly Token[]): void {
    let row: { line: number; cells: string[] } | undefined;
    for (const [index, token] of tokens.entries()) {
      const line = (token.map?.[0] ?? 0) + 1;
      const list = this.#lists.at(-1);
      const previousToken = tokens[index - 1];
      if (token.type === "inline") {
        if (row) row.cells.push(token.content);
        else if (previousToken?.type === "heading_open")
          this.#addHeadingOrParagraph(token.content, line, Number(previousToken.tag[1]));
        else this.addParagraph(token.content, line);
      } else if (token.type === "tr_open") row = { line, cells: [] };
      else if (token.type === "tr_close" && row && list) {
        const block = this.#addBlock(row.cells.join(" | "), row.line, "row", list.leadIn);
        list.leadIn ??= block;
        row = undefined;
      } else if (token.type === "table_open") this.#lists.push({ form: "row" });
      else if (token.type.endsWith("_list_open")) {
        this.#lists.push({
          form: token.tag === "ol" ? "step" : "bullet",
          leadIn: list ? list.item : this.#lastParagraph,
        });
      } else if (token.type.endsWith("_list_close") || token.type === "table_close") {
        this.#lists.pop();
        this.#lastParagraph = undefined;
      } else if (token.type === "list_item_open" && list) {
        // In Markdown a blank line does not end a list, but in a tight list it ends the scope of a lead-in such as
        // "Never:".
        const previousBlock = this.blocks.at(-1);
        if (list.item && previousBlock) {
          const isAdjacent = previousBlock.line + previousBlock.lineOffsets.length + 1 === line;
          list.isTight ??= isAdjacent;
          if (list.isTight && !isAdjacent && this.#lists.length === 1) list.leadIn = undefined;
        }
        list.item = undefined;
      } else if (token.tag === "blockquote") this.#quoteDepth += token.nesting;
    }
  }

  #addBlock(text: string, line: number, form: TextBlock["form"], leadIn?: TextBlock): TextBlock {
    const heading = this.#headings.at(-1)?.block;
    const block: TextBlock = {
      text,
      line,
      lineOffsets: [],
      form,
      isQuoted: this.#quoteDepth > 0,
      heading,
      leadIn,
      isLeadIn: false,
    };
    if (leadIn) leadIn.isLeadIn = true;
    this.blocks.push(block);
    return block;
  }

  #closeHeadings(level: number): void {
    while ((this.#headings.at(-1)?.level ?? 0) >= level) this.#headings.pop();
    this.#lastParagraph = undefined;
  }

  #addHeading(text: string, line: number, level: number): void {
    this.#closeHeadings(level);
    this.#headings.push({ level, block: this.#addBlock(text, line, "heading") });
  }

  /**
   * Adds a heading, unless `text` is multiline or long. Such a setext heading is really a paragraph above a divider.
   */
  #addHeadingOrParagraph(text: string, line: number, level: number): void {
    if (text.includes("\n") || text.length > 200) this.addParagraph(text, line);
    else this.#addHeading(text, line, level);
  }

  addParagraph(content: string, firstLine: number): void {
    const list = this.#lists.at(-1);
    let currentBlock: TextBlock | undefined;
    let previousLine = "";
    for (const [offset, rawLine] of content.split("\n").entries()) {
      const line = firstLine + offset;
      const parsedLine = parseLine(rawLine);
      const { text, tag, closingSlash, tagName, bullet, numberPrefix, checkbox, isBold, isTrimmed } = parsedLine;
      let continuation: ParagraphLine["continuation"];
      if (currentBlock && !tag && !bullet) {
        const inList: boolean = currentBlock.form !== "paragraph" && (list !== undefined || isTrimmed);
        continuation = { inList, isContinued: this.#isContinuation(previousLine, text, inList) };
      }

      if (tag) {
        if (closingSlash) this.#closeHeadings(PSEUDO_HEADING_LEVEL);
        else this.#addHeading(tagName.replaceAll("_", " "), line, PSEUDO_HEADING_LEVEL);
        currentBlock = undefined;
      } else if (!list && isBold && !currentBlock) {
        this.#addHeading(text, line, PSEUDO_HEADING_LEVEL);
      } else if (bullet) {
        currentBlock = this.#addBlock(
          text.slice(bullet.length),
          line,
          numberPrefix ? "step" : "bullet",
          list?.item ?? this.#lastParagraph,
        );
      } else if (currentBlock && continuation?.isContinued) {
        currentBlock.lineOffsets.push(currentBlock.text.length + 1);
        currentBlock.text += ` ${text}`;
      } else if (list && !list.item) {
        currentBlock = list.item = this.#addBlock(text.slice(checkbox.length), line, list.form, list.leadIn);
      } else {
        currentBlock = this.#addBlock(text, line, "paragraph");
        if (list) list.item = currentBlock;
        else this.#lastParagraph = currentBlock;
      }
      if (currentBlock) this.#linesByNumber?.set(line, { rawLine, parsedLine, block: currentBlock, continuation });
      previousLine = text;
    }
  }
}

/**
 * Parses the Markdown `text`, which must have LF line endings, into text blocks. `linesByNumber` receives each line of a
 * paragraph or a list item.
 */
export function parseTextBlocks(
  text: string,
  isContinuation: ContinuationPredicate,
  onWarning?: (message: string) => void,
  linesByNumber?: Map<number, ParagraphLine>,
): TextBlock[] {
  const builder = new TextBlockBuilder(isContinuation, linesByNumber);
  // Most messages are a single line of plain text, which does not require the Markdown parser.
  if (/^[a-z\u00c0-\uffff][^\n]*\n*$/i.test(text)) builder.addParagraph(text.trimEnd(), 1);
  else {
    const tokens = parseBlockTokens(removeCommonIndent(text));
    const tooDeepToken = tokens.find(({ level, nesting }) => nesting === 1 && level >= MAX_NESTING_DEPTH - 1);
    if (tooDeepToken)
      onWarning?.(
        `line ${(tooDeepToken.map?.[0] ?? 0) + 1}: lists or quotes nest too deeply; rules after it may be missed`,
      );
    builder.addTokens(tokens);
  }
  return builder.blocks;
}
