import type { MarkdownIt, MarkdownItOptions } from "markdown-it";

export function createParser(options: MarkdownItOptions): MarkdownIt;
