import type { Span } from "../blocks.ts";

/** The names of the elements in which an operator writes rules. */
const RULES_TAG_NAME = /^(?:rules?|constraints)$/;

/**
 * Returns the spans of `text` between matching XML-style tags, which applications use to delimit retrieved content. An
 * element such as `<rules>` is the operator's own text, unless another element contains it.
 */
export function findTaggedSpans(text: string): Span[] {
  if (!text.includes("</")) return [];
  const spans: Span[] = [];
  const startByTagName = new Map<string, number>();
  for (const { 0: tag, 1: closingSlash, 2: name = "", index } of text.matchAll(
    /<(\/?)([a-z][\w:.-]{0,60})(?:\s[^<>]{0,2000})?>/gi,
  )) {
    const key = name.toLowerCase();
    if (RULES_TAG_NAME.test(key)) continue;
    const start = startByTagName.get(key);
    // The span extends from the first opening tag to the last closing tag, because the content can contain a closing
    // tag.
    if (closingSlash && start !== undefined) spans.push({ start, end: index + tag.length });
    else if (!closingSlash && !tag.endsWith("/>") && start === undefined) startByTagName.set(key, index);
  }
  return spans;
}

/** Replaces the tags of a `<rules>` element within one line of `text` with semicolons, so that its content is a clause. */
export function unwrapInlineRules(text: string): string {
  return text.includes("</") ? text.replace(/<(rules?|constraints)>([^<\n]{1,2000})<\/\1>/gi, "; $2;") : text;
}
