import { InvalidArgumentError } from "commander";

const DURATION_UNITS = { min: "minutes", h: "hours", d: "days", w: "weeks", mo: "months", y: "years" } as const;
const DURATION_PATTERN =
  /^(\d{1,5}) ?(?:(min)(?:ute)?s?|(mo)(?:nths?)?|(h)(?:ours?)?|(d)(?:ays?)?|(w)(?:eeks?)?|(y)(?:ears?)?|m)$/;

/**
 * Parses the value of `--since` to epoch milliseconds. It is a duration before now, or an ISO 8601 date or time, which
 * is local unless it has an offset.
 */
export function parseSince(value: string): number {
  const now = Temporal.Now.zonedDateTimeISO();
  const [, count, ...unitMatches] = DURATION_PATTERN.exec(value) ?? [];
  const unit = DURATION_UNITS[(unitMatches.find(Boolean) ?? "min") as keyof typeof DURATION_UNITS];
  try {
    if (count !== undefined) return now.subtract({ [unit]: Number(count) }).epochMilliseconds;
    if (/[T ].*[Z+-]/i.test(value)) return Temporal.Instant.from(value).epochMilliseconds;
    return Temporal.PlainDateTime.from(value).toZonedDateTime(now.timeZoneId).epochMilliseconds;
  } catch {
    throw new InvalidArgumentError(
      "Expected a date such as 2027-01-31, or a duration such as 30m, 12h, 7d, 2w or 3mo.",
    );
  }
}
