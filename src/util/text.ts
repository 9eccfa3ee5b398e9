/** Removes one leading byte-order mark (U+FEFF) from `text`. `readFileSync(path, "utf8")` leaves it in the string. */
export function stripByteOrderMark(text: string): string {
  return text.startsWith("\uFEFF") ? text.slice(1) : text;
}
