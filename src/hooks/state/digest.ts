import { hashToHex64 } from "../../util/hashes.ts";
import { maskSecrets } from "../../util/secrets.ts";

/** Hashes the masked text, so that a prompt restored from a stored cursor has the same hash as the original. */
export function hashPrompt(text: string): string {
  return hashToHex64(maskSecrets(text.trim()));
}
