/** Matches a Chinese or Japanese character. These scripts have no spaces between words. */
export const CJK_CHARACTER = /[\u3040-\u30ff\u3400-\u9fff]/;

/** Decomposes `text` to the Unicode normalization `form`, removes Latin diacritics and replaces "ß" with "ss". */
export function stripDiacritics(text: string, form: "NFD" | "NFKD"): string {
  return text
    .normalize(form)
    .replace(/[\u0300-\u036f]/g, "")
    .replaceAll("ß", "ss");
}

/**
 * Converts `text` to lowercase and removes Latin diacritics and apostrophes, so that `\b` matches at word boundaries
 * and "don't" equals "dont".
 */
export function foldText(text: string): string {
  const lowercase = text.toLowerCase();
  if (!/[^ -~\s]/.test(lowercase)) return lowercase.replaceAll("'", "");
  return stripDiacritics(lowercase, "NFKD").replace(/['’]/g, "").normalize("NFC");
}
