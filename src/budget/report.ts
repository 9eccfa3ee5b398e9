import type { Budget, BudgetReport } from "../reports.ts";

/** One entry of a read log: a file and its size in tokens. `used` states whether the agent used the content. */
export interface Read {
  path: string;
  tokens: number;
  used?: boolean;
}

export interface ReadTotals {
  tokens: number;
  files: number;
  largest?: { path: string; tokens: number };
  unused: BudgetReport["unused"];
  unusedTokens: number;
}

/**
 * Totals the tokens of a read log and compares them with a budget. A read is waste if it has `used: false`, or if
 * `used` is unset and `tokens` equals that of the previous read of the same `path`.
 * @param reads The read log. A negative or non-finite `tokens` value counts as 0.
 * @param budget The caps to check. An omitted cap is unlimited.
 * @example budgetReport([{ path: "a.ts", tokens: 900, used: false }], { max_tokens: 500 }).over_budget // true
 */
export function budgetReport(reads: readonly Read[], budget: Budget = {}): BudgetReport {
  const previousTokensByPath = new Map<string, number>();
  const totals: ReadTotals = { tokens: 0, files: 0, unused: [], unusedTokens: 0 };
  for (const { path, tokens: rawTokens, used } of reads) {
    const tokens = Number.isFinite(rawTokens) && rawTokens > 0 ? rawTokens : 0;
    totals.tokens += tokens;
    if (tokens > (totals.largest?.tokens ?? 0)) totals.largest = { path, tokens };
    if (used === false || (used !== true && previousTokensByPath.get(path) === tokens)) {
      totals.unused.push({ path, tokens });
      totals.unusedTokens += tokens;
    }
    previousTokensByPath.set(path, tokens);
  }
  return createReportFromTotals({ ...totals, files: previousTokensByPath.size }, budget);
}

export function findOverages(
  { tokens, files, largest }: Pick<ReadTotals, "tokens" | "files" | "largest">,
  budget: Budget,
): BudgetReport["overages"] {
  const overages: BudgetReport["overages"] = [];
  const checkCap = (cap: keyof Budget, actual: number, extraFields?: { path: string }): void => {
    const limit = budget[cap];
    if (typeof limit === "number" && actual > limit) overages.push({ cap, limit, actual, ...extraFields });
  };
  checkCap("max_tokens", tokens);
  checkCap("max_files", files);
  if (largest) checkCap("max_tokens_per_file", largest.tokens, { path: largest.path });
  return overages;
}

export function createReportFromTotals(totals: ReadTotals, budget: Budget): BudgetReport {
  const { tokens, unusedTokens } = totals;
  const overages = findOverages(totals, budget);
  return {
    total_tokens: tokens,
    file_count: totals.files,
    over_budget: overages.length > 0,
    overages,
    unused: totals.unused,
    unused_tokens: unusedTokens,
    utilization: tokens === 0 ? 1 : (tokens - unusedTokens) / tokens,
    waste_ratio: tokens === 0 ? 0 : unusedTokens / tokens,
  };
}

export function describeOverage({ cap, limit, actual, path }: BudgetReport["overages"][number]): string {
  return `${cap}: ${actual} > ${limit}${path === undefined ? "" : ` (${path})`}`;
}
