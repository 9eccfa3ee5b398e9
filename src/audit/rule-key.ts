/** Returns a key that is equal for rule texts that differ only in letter case, emphasis, spacing or final punctuation. */
export const getRuleKey = (text: string): string =>
  text
    .toLowerCase()
    .replace(/\*\*|`/g, "")
    .replace(/\s+/g, " ")
    .trim()
    .replace(/[.!;]{1,3}$/, "");
