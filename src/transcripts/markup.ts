import { toArray, toJsonObject } from "../util/json-fields.ts";

/**
 * Splits `text` into the contents of the matched `elements` and the `rest`. `openingTagPattern` must have the `g` flag
 * and capture the tag name.
 */
export function extractElements(text: string, openingTagPattern: RegExp): { rest: string; elements: string[] } {
  const elements: string[] = [];
  const unclosedTagNames = new Set<string | undefined>();
  let rest = "";
  let position = 0;
  for (const { 0: tag, 1: name, index } of text.includes("<") ? text.matchAll(openingTagPattern) : []) {
    if (index < position || unclosedTagNames.has(name)) continue;
    const closingTag = `</${name}>`;
    const end = text.indexOf(closingTag, index);
    if (end < 0) {
      unclosedTagNames.add(name);
      continue;
    }
    rest += text.slice(position, index);
    elements.push(text.slice(index + tag.length, end));
    position = end + closingTag.length;
  }
  return { rest: rest + text.slice(position), elements };
}

/** Returns the text between the first `opening` and the last `closing`, or undefined if either is missing. */
export function sliceBetweenDelimiters(text: string, opening: string, closing: string): string | undefined {
  const start = text.indexOf(opening);
  const end = text.lastIndexOf(closing);
  return start >= 0 && end > start ? text.slice(start + opening.length, end) : undefined;
}

/** Slash commands that the harness handles locally. Their arguments are not sent to the agent. */
const LOCAL_COMMANDS = new Set(
  `add-dir agents auth chat clear color compact compress config context copy cost directory effort exit export
  extensions fast help hooks ide login mcp memory model output-style permissions plugin quit rename restore resume
  rewind settings stats status theme tools`.split(/\s+/),
);

/**
 * If `text` is `/name arguments`, returns the arguments, or "" for a local command. Returns any other `text` unchanged.
 */
export function stripSlashCommand(text: string): string {
  const match = /^\/([\w:-]+)(?:\s+|$)/.exec(text);
  if (!match) return text;
  return LOCAL_COMMANDS.has(match[1] ?? "") ? "" : text.slice(match[0].length);
}

/**
 * Returns the free text in `answer`. An answer to a question starts with the comma-separated labels of the selected
 * `options`, which the model wrote.
 */
export function removeOptionLabels(answer: string, options: unknown): string {
  const prefixes = new Set(toArray(options).map((option) => `${toJsonObject(option).label}, `));
  let rest = `${answer}, `;
  for (;;) {
    // One label can be a prefix of another, as in "Yes" and "Yes, remove it".
    const [prefix] = [...prefixes].filter((label) => rest.startsWith(label)).sort((a, b) => b.length - a.length);
    if (prefix === undefined) return rest.slice(0, -2).trim();
    prefixes.delete(prefix);
    rest = rest.slice(prefix.length);
  }
}

/**
 * Returns "" if `text` is only whitespace. It does not trim other text, so that the line numbers of rules are
 * preserved.
 */
export function discardBlankText(text: string): string {
  return /\S/.test(text) ? text : "";
}
