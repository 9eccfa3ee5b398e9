/**
 * Resolves to true when `promise` settles, or to false after `timeoutMs`. It never rejects. If `ref` is false, the
 * timer does not keep the process alive.
 */
export function raceWithTimeout(promise: Promise<unknown>, timeoutMs: number, { ref = true } = {}): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, timeoutMs, false);
    if (!ref) timer.unref?.();
    const handleSettled = (): void => {
      clearTimeout(timer);
      resolve(true);
    };
    promise.then(handleSettled, handleSettled);
  });
}
