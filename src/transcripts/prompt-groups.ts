const MAX_GROUP_COUNT = 200;

/**
 * `groupSizes` is a stack with the number of prompts in each of the latest units that a rewind removes whole. A unit
 * below the bottom of the stack has one prompt, so the stack is usually empty. Returns it with `size` added on top.
 */
export function pushPromptGroup(groupSizes: readonly number[] | undefined, size: number): number[] | undefined {
  const sizes = [...(groupSizes ?? []), size].slice(-MAX_GROUP_COUNT);
  const firstIndex = sizes.findIndex((groupSize) => groupSize !== 1);
  return firstIndex < 0 ? undefined : sizes.slice(firstIndex);
}

/** Removes the last `groupCount` units from `groupSizes`. Returns the rest and the number of prompts removed. */
export function popPromptGroups(
  groupSizes: readonly number[] | undefined,
  groupCount: number,
): { groupSizes: number[] | undefined; promptCount: number } {
  const sizes = [...(groupSizes ?? [])];
  const removedSizes = sizes.splice(Math.max(0, sizes.length - groupCount));
  return {
    groupSizes: sizes.length > 0 ? sizes : undefined,
    promptCount: removedSizes.reduce((sum, size) => sum + size - 1, groupCount),
  };
}
