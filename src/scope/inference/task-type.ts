export const TASK_TYPES = ["fix", "feat", "refactor", "docs", "chore", "test", "perf", "ci"] as const;
export type TaskType = (typeof TASK_TYPES)[number] | "unknown";

const TYPE_PREFIX_PATTERN = /^\W*(\w+)(?:\([^)]*\))?!?[:/]/;
const REQUEST_PREFIX_PATTERN = /^\W*(?:(?:please|can you|could you|let'?s|i want to|we need to|help me)\s+)*/i;
const ACTION_PREFIX_PATTERN = String.raw`(?:add|write|update|improve|extend|fix)\s+(?:(?:a|an|the|some|more|missing|new|unit|flaky|failing|typos? in)\s+)*`;

/** Each pattern is tested against the start of the text. The first match determines the task type. */
const TASK_TYPE_PATTERNS: [TaskType, RegExp][] = [
  [
    "docs",
    new RegExp(String.raw`^(?:document|(?:${ACTION_PREFIX_PATTERN})?(?:docs?|documentation|readme|changelog))\b`, "i"),
  ],
  [
    "test",
    new RegExp(
      String.raw`^(?:(?:${ACTION_PREFIX_PATTERN})?(?:tests|coverage)\b|test\b|${ACTION_PREFIX_PATTERN}test(?: (?:for|of|in|that)\b|$))`,
      "i",
    ),
  ],
  ["ci", new RegExp(String.raw`^(?:${ACTION_PREFIX_PATTERN})?(?:ci|github actions)\b`, "i")],
  ["fix", /^(?:(?:bug|hot)?fix(?:es|ed|ing)?|bug|repair|correct|resolve|prevent|debug)\b/i],
  ["refactor", /^(?:refactor(?:ing)?|restructure|reorgani[sz]e|rename)\b/i],
  ["perf", /^(?:perf|optimi[sz]e|speed up)\b/i],
  ["chore", /^(?:chore|bump|upgrade|deps|update (?:the )?dependenc\w+)\b/i],
  ["feat", /^(?:feat(?:ure)?|add|implement|introduce|create|support)\b/i],
];

/**
 * Infers the task type from `text`, which is a description ("Add a retry"), a task ID (`fix(api): …`) or a branch name
 * (`feat/retry`).
 */
export function inferTaskType(text: string): TaskType {
  const typePrefix = TYPE_PREFIX_PATTERN.exec(text)?.[1] ?? "";
  const matchTaskType = (words: string): TaskType | undefined =>
    TASK_TYPE_PATTERNS.find(([, pattern]) => pattern.test(words))?.[0];
  return (
    matchTaskType(typePrefix) ??
    matchTaskType(text.replace(REQUEST_PREFIX_PATTERN, "").replaceAll("_", " ")) ??
    "unknown"
  );
}
