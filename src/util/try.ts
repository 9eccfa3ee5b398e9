/** Returns the result of `callback`, or undefined if it throws. */
export function runIgnoringErrors<Result>(callback: () => Result): Result | undefined {
  try {
    return callback();
  } catch {
    return undefined;
  }
}
