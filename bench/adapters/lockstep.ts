let switchLoop: (() => Promise<void>) | undefined;

/** Yields to the next loop of `runInLockstep`. A scripted model awaits this before each response. */
export const waitForLockstep = () => switchLoop?.();

/**
 * Runs `loops` in turn, switching at every model call, and returns the CPU microseconds of each call of each loop.
 * Machine speed otherwise varies between two loops by more than the overhead that is measured.
 */
export async function runInLockstep(loops: (() => Promise<unknown>)[]) {
  const times = loops.map((): number[] => []);
  const queue: (() => void)[] = [];
  let runningIndex = 0;
  let start = process.cpuUsage();
  const enqueueLoop = (index: number) =>
    new Promise<void>((resolve) =>
      queue.push(() => {
        runningIndex = index;
        start = process.cpuUsage();
        resolve();
      }),
    );
  const resumeNextLoop = () => {
    const { user, system } = process.cpuUsage(start);
    times[runningIndex].push(user + system);
    // The order is random, so that no loop always inherits the CPU caches of the same predecessor. Two
    // loops alternate, because one would otherwise often follow itself.
    const nextRound = queue.length > 2 && times.every(({ length }) => length === times[0].length);
    if (nextRound) queue.sort(() => Math.random() - 0.5);
    queue.shift()?.();
  };
  switchLoop = () => {
    const resumption = enqueueLoop(runningIndex);
    resumeNextLoop();
    return resumption;
  };
  const completions = loops.map((runLoop, index) => enqueueLoop(index).then(runLoop).then(resumeNextLoop));
  queue.shift()?.();
  await Promise.all(completions);
  switchLoop = undefined;
  return times;
}
