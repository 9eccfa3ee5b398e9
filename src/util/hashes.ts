/**
 * Returns a 48-bit hash of `text` as 12 hexadecimal digits. The hash is unkeyed and not cryptographic: it does not
 * contain `text`, but a guess at `text` can be verified against it.
 */
export function hashToHex48(text: string): string {
  let high = 0x811c9dc5;
  let low = 0x9e3779b9;
  for (let index = 0; index < text.length; index++) {
    high = Math.imul(high ^ text.charCodeAt(index), 0x01000193);
    low = Math.imul(low ^ high, 0x85ebca6b);
    low ^= low >>> 15;
  }
  const formatHex24 = (value: number): string => (value >>> 8).toString(16).padStart(6, "0");
  return formatHex24(Math.imul(low, 0xc2b2ae35)) + formatHex24(Math.imul(high ^ (high >>> 15), 0x27d4eb2f));
}

/** Returns a 53-bit hash of `text` as a positive safe integer. The result is never 0. */
export function hashToInt53(text: string): number {
  let high = 0x811c9dc5 | 0;
  let low = 0x9e3779b9 | 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    high = Math.imul(high ^ code, 0x01000193);
    low = Math.imul(low ^ code, 0x5bd1e995);
    low ^= low >>> 15;
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0) || 1;
}

/**
 * Returns a 64-bit hash of `text` as 16 hexadecimal digits, for comparing strings without storing them. `node:crypto`
 * is avoided because it takes longer to load than the pre-tool hook takes to run.
 */
export function hashToHex64(text: string): string {
  let low = 0x811c9dc5;
  let high = text.length;
  for (let index = 0; index < text.length; index++) {
    low = Math.imul(low ^ text.charCodeAt(index), 0x01000193);
    high = Math.imul(high ^ low, 0x85ebca6b);
    high ^= high >>> 15;
  }
  return [low, high].map((half) => (half >>> 0).toString(16).padStart(8, "0")).join("");
}
