/** Finds the paths of a plan that the operator approved. */
import { extractPlanPaths } from "../../scope/plan-paths.ts";
import { toJsonObject, toOptionalString } from "../../util/json-fields.ts";

export const PLAN_TOOL_NAME = "ExitPlanMode";
const APPROVAL_PREFIX = "User has approved";
const APPROVED_PLAN_HEADING = /^## Approved Plan.*:$/m;
/** Claude Code appends this line to the prompt. The transcript that it names is not part of the plan. */
const TRANSCRIPT_REFERENCE = /^If you need specific details from before exiting plan mode.*$/m;

/** Returns the paths in `prompt`, which is Claude Code's instruction to implement a plan. */
export function extractPlanPromptPaths(prompt: string): string[] {
  return extractPlanPaths(prompt.replace(TRANSCRIPT_REFERENCE, ""));
}

/** Returns the paths in the `plan` field of the input or the structured result of the plan tool. */
export function extractProposedPaths(inputOrResult: unknown): string[] {
  return extractPlanPaths(toOptionalString(toJsonObject(inputOrResult).plan) ?? "");
}

/**
 * Returns the paths of the plan that the tool result `text` approves, or undefined if it is no approval. The result's
 * copy of the plan takes precedence over `proposedPaths`, because the operator can edit the plan in the dialog.
 */
export function extractApprovedPaths(text: string, proposedPaths: string[]): string[] | undefined {
  if (!text.startsWith(APPROVAL_PREFIX)) return undefined;
  const index = text.search(APPROVED_PLAN_HEADING);
  return index < 0 ? proposedPaths : extractPlanPaths(text.slice(index));
}
