const FLAG_CHANGE_DELAY_MS = 100;

/**
 * Runs `callback` with V8 flags that slow heap growth. Transcript parsing allocates mostly short-lived objects, and by
 * default V8 lets the heap grow to several times the size of the live objects. Bytecode is kept, because a
 * code cache that is saved after a long run would otherwise lack the functions that ran only at its start.
 */
export async function runWithReducedHeapGrowth<Result>(callback: () => Promise<Result>): Promise<Result> {
  const setV8Flags = (flags: string): void => process.getBuiltinModule("node:v8").setFlagsFromString(flags);
  let flagsChanged = false;
  // A code cache is valid only under the V8 flags that it was created with, so the flags are set after a delay and
  // restored afterward.
  const timer = setTimeout(() => {
    flagsChanged = true;
    setV8Flags("--heap-growing-percent=25 --semi-space-growth-factor=1 --no-flush-bytecode");
  }, FLAG_CHANGE_DELAY_MS);
  try {
    return await callback();
  } finally {
    clearTimeout(timer);
    if (flagsChanged) setV8Flags("--heap-growing-percent=0 --semi-space-growth-factor=2 --flush-bytecode");
  }
}
