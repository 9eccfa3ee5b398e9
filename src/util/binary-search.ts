/** Returns the index of the last of `count` ascending values that is at most `limit`, or 0. `getValue(0)` is not called. */
export function findLastIndexAtOrBefore(count: number, getValue: (index: number) => number, limit: number): number {
  let [low, high] = [0, count - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (getValue(middle) <= limit) low = middle;
    else high = middle - 1;
  }
  return low;
}
