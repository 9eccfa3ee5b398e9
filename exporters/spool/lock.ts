import { join } from "node:path";
import { lock } from "proper-lockfile";

/** The lock holder updates the lock's mtime every second. The lock of a killed process expires after this timeout. */
const STALE_LOCK_TIMEOUT_MS = 5000;

/**
 * Locks `directory` and resolves to a function that releases the lock, or to undefined if another process holds the
 * lock.
 */
export async function tryAcquireLock(directory: string): Promise<(() => Promise<void>) | undefined> {
  try {
    const releaseLock = await lock(directory, {
      lockfilePath: join(directory, "lock"),
      stale: STALE_LOCK_TIMEOUT_MS,
      update: 1000,
      // The lock expires while the machine is suspended. The default handler throws from a timer, which would terminate
      // the daemon.
      onCompromised: () => {},
    });
    return () => releaseLock().catch(() => {});
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ELOCKED") return undefined;
    throw error;
  }
}
