import { computeMedian } from "../measure.ts";
import { runInLockstep } from "./lockstep.ts";
import { batchProcessor, spanCount } from "./telemetry.ts";
import { CALLS } from "./workload.ts";

/** Prepares a loop of `CALLS` model calls outside the timed section, and returns it. */
export type Variant = () => () => Promise<unknown>;

const computeMean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;

/**
 * Runs `variants` in lockstep, and returns the CPU microseconds a call of each. The first variant is the baseline.
 * `added` takes the median of the rounds for each call and then the mean of the calls. It includes work that only some
 * calls do, and excludes garbage collection pauses, which fall on random calls. `addedMean` includes those too.
 */
export async function compareVariants(variants: Record<string, Variant>, roundCount: number, warmUpRoundCount: number) {
  const entries = Object.entries(variants);
  const spanCounts: number[] = [];
  for (const [, createLoop] of entries) {
    const previousCount = spanCount;
    await createLoop()();
    spanCounts.push((spanCount - previousCount) / CALLS);
  }
  const rounds: number[][][] = [];
  for (let round = -warmUpRoundCount; round < roundCount; round++) {
    const times = await runInLockstep(entries.map(([, createLoop]) => createLoop()));
    await batchProcessor.forceFlush();
    if (round >= 0) rounds.push(times);
  }
  const totals = entries.map((_, index) => ({
    median: computeMean(rounds[0][index].map((_, call) => computeMedian(rounds.map((times) => times[index][call])))),
    mean: computeMean(rounds.flatMap((times) => times[index])),
  }));
  return entries.map(([name], index) => ({
    name,
    total: totals[index].median,
    added: totals[index].median - totals[0].median,
    addedMean: totals[index].mean - totals[0].mean,
    spans: spanCounts[index].toFixed(1),
  }));
}
