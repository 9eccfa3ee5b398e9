// Formats `count` with thousands separators. `Intl` is avoided because it loads more slowly than a small audit runs.
export const formatInteger = (count: number): string => String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");

export const formatCount = (count: number, noun: string): string =>
  `${formatInteger(count)} ${noun}${count === 1 ? "" : noun.endsWith("ss") ? "es" : "s"}`;

export const formatPercent = (part: number, total: number): string =>
  `${(total === 0 ? 0 : (100 * part) / total).toFixed(1)}%`;

/** Collapses whitespace in `text` and truncates it to `maxLength` characters without splitting a surrogate pair. */
export function truncateLine(text: string, maxLength: number): string {
  const line = text
    .slice(0, 4 * maxLength)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > maxLength ? `${line.slice(0, maxLength - 1).replace(/[\ud800-\udbff]$/, "")}…` : line;
}
