import type { Constraint } from "../events.ts";
import { hashToHex48 } from "../util/hashes.ts";

const MAX_SLUG_LENGTH = 40;

const ASCII_PATTERN = /^[ -~]*$/;

function slugifyText(text: string): string {
  // Unicode property escapes take about 1 ms to compile, so ASCII text has a fast path for the hooks.
  if (ASCII_PATTERN.test(text))
    return text
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .replace(/^-|-$/g, "");
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/(?<=[a-z])\p{M}+/gu, "")
    .normalize("NFC")
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, "-")
    .replace(/^-|-$/g, "");
}

function truncateSlug(slug: string, maxLength: number): string {
  const prefix = ASCII_PATTERN.test(slug)
    ? slug.slice(0, maxLength)
    : [...slug.slice(0, 2 * maxLength)].slice(0, maxLength).join("");
  return prefix.replace(/-$/, "");
}

/**
 * Derives an id from `text` for a block rule with no explicit id. Diacritics are removed from Latin letters, and other
 * scripts are preserved.
 */
export function createBlockRuleId(text: string): string {
  const slug = slugifyText(text);
  // An ASCII slug must equal the id that constraintguard 0.3 generated, because stored constraint sets refer to it.
  if (slug !== "" && /^[a-z0-9-]+$/.test(slug)) return truncateSlug(slug, MAX_SLUG_LENGTH);
  return createRuleId(text);
}

/**
 * Derives an id from `text` for a natural-language rule. A slug longer than `MAX_SLUG_LENGTH` is truncated and suffixed
 * with its hash, so the id does not depend on other rules.
 */
export function createRuleId(text: string): string {
  const slug = slugifyText(text);
  if (slug === "") return `constraint-${hashToHex48(text).slice(0, 6)}`;
  return slug.length <= MAX_SLUG_LENGTH
    ? slug
    : `${truncateSlug(slug, MAX_SLUG_LENGTH - 7)}-${hashToHex48(slug).slice(0, 6)}`;
}

/** Resolves an id collision by appending a hash of `text` to `id`. */
export function createDistinctId({ id, text }: Constraint): string {
  return `${id}-${hashToHex48(text).slice(0, 6)}`;
}

/** Returns `id` if it is explicit, or its hash if it was derived from `text` and would therefore disclose content. */
export function getExportId({ id, text }: Pick<Constraint, "id" | "text">): string {
  const isDerivedFrom = (prefix: string): boolean =>
    id.startsWith(prefix) && /^(?:-[0-9a-f]+)*$/.test(id.slice(prefix.length));
  const blockId = createBlockRuleId(text);
  // A stored constraint set can contain a block id that was truncated after a hyphen.
  return [createRuleId(text), blockId, `${blockId}-`].some(isDerivedFrom) ? hashToHex48(id) : id;
}

/** Normalizes `text` for comparison by ignoring case, whitespace, Markdown emphasis and trailing punctuation. */
export function normalizeRuleText(text: string): string {
  return text
    .toLowerCase()
    .replace(/\*\*|`/g, "")
    .replace(/\s+/g, " ")
    .replace(/[.!。！ ]{1,4}$/, "");
}
