import { stripVTControlCharacters } from "node:util";

/**
 * Removes terminal escape sequences, control characters and bidirectional overrides from `text`, so that untrusted
 * input cannot move the cursor, set the window title or reorder a line. Newlines and tabs are preserved.
 */
export function stripControlCharacters(text: string): string {
  return stripVTControlCharacters(text).replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "");
}
