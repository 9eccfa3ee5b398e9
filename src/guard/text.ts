import { maskSecrets } from "../util/secrets.ts";
import type { TextPosition } from "./history/parts.ts";

const jsonCache = new WeakMap<object, string>();

/**
 * Converts `value` to the text that the model receives. The JSON of an object is cached by identity, because each
 * request repeats the objects of the history.
 */
export function serializeToText(value: unknown): string {
  if (typeof value !== "object" || value === null) return value === undefined ? "" : String(value);
  let text = jsonCache.get(value);
  if (text === undefined) {
    text = JSON.stringify(value, (_, field) => (typeof field === "bigint" ? String(field) : field)) ?? "";
    jsonCache.set(value, text);
  }
  return text;
}

/**
 * Returns the text of `content`, which is a string or an array of content blocks. Blocks without `text` are skipped,
 * because the byte length of an image does not indicate its token count.
 */
export function getContentText(content: unknown): string {
  if (!Array.isArray(content)) return serializeToText(content ?? "");
  if (content.length === 1 && typeof content[0]?.text === "string") return content[0].text;
  return content.flatMap((block) => (typeof block?.text === "string" ? block.text : [])).join("\n");
}

/**
 * Parses `input` if it is a string with a JSON object. Any other value, such as free-form tool input, is returned as
 * is.
 */
export function parseArguments(input: unknown): unknown {
  if (typeof input !== "string" || !/^\s*\{/.test(input)) return input;
  try {
    return JSON.parse(input);
  } catch {
    return input;
  }
}

/**
 * Returns `content`, which is a string or an array of blocks, with `text` added at `position`. Existing blocks are not
 * modified, so their cache markers stay valid. `blockType` is the `type` of a new block.
 */
export function addContentText<Block>(
  content: string | readonly Block[] | null | undefined,
  text: string,
  position: TextPosition,
  blockType = "text",
): string | Block[] {
  if (!content) return text;
  if (typeof content === "string") return position === "start" ? `${text}\n\n${content}` : `${content}\n\n${text}`;
  const block = { type: blockType, text } as Block;
  return position === "start" ? [block, ...content] : [...content, block];
}

/** Returns a copy of the JSON-serializable `value` in whose strings the secrets are masked. */
export function maskValue(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return typeof value === "string" ? maskSecrets(value) : value;
  return JSON.parse(serializeToText(value), (_, field) => (typeof field === "string" ? maskSecrets(field) : field));
}
