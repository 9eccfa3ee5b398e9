export const CHARACTERS_PER_TOKEN = 4;

/**
 * Estimates a token count without a tokenizer, as the character count divided by 4 and rounded up.
 * @param text The text to measure. A value that is not a string counts as 0 tokens.
 */
export function estimateTokens(text: unknown): number {
  return typeof text === "string" ? Math.ceil(text.length / CHARACTERS_PER_TOKEN) : 0;
}
