const SECONDS_BY_UNIT_STEM = new Map(Object.entries({ second: 1, minut: 60, hour: 3600, dai: 86_400, week: 604_800 }));

/**
 * Returns the length in seconds of the duration whose count or unit is at `index` of `tokens`, so that "60 minutes"
 * matches "an hour". Returns undefined if that token is not part of a duration.
 */
export function getDurationSeconds(
  tokens: readonly { stem: string; kind: string }[],
  index: number,
): number | undefined {
  const unitIndex = tokens[index]?.kind === "number" ? index + 1 : index;
  const unitSeconds = SECONDS_BY_UNIT_STEM.get(tokens[unitIndex]?.stem ?? "");
  if (unitSeconds === undefined) return undefined;
  const countStem = tokens[unitIndex - 1]?.stem ?? "";
  const articleCount = tokens[unitIndex - 2]?.stem === "half" ? 0.5 : 1;
  return (/^an?$/.test(countStem) ? articleCount : Number(countStem)) * unitSeconds || undefined;
}
