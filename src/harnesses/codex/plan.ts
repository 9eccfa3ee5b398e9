/** Finds the paths of a plan that the operator approved. */
import { extractPlanPaths } from "../../scope/plan-paths.ts";
import { sliceBetweenDelimiters } from "../../transcripts/markup.ts";

/** A client submits this prompt to approve the plan that the model last proposed. */
const PLAN_REFERENCE = /^Implement the plan\.\s*$/;
/** These prompts of a client contain the approved plan. */
const PLAN_ORDER = /^(?:PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below)/;

export function isPlanApproval(prompt: string): boolean {
  return PLAN_REFERENCE.test(prompt) || PLAN_ORDER.test(prompt);
}

/** Returns the paths of the plan in the model's `response`, or undefined if it proposes none. */
export function extractProposedPaths(response: string): string[] | undefined {
  const plan = sliceBetweenDelimiters(response, "<proposed_plan>", "</proposed_plan>");
  return plan === undefined ? undefined : extractPlanPaths(plan);
}

/** Returns the paths of the plan that `prompt` approves, or undefined if it approves none. */
export function extractApprovedPaths(prompt: string, proposedPaths?: string[]): string[] | undefined {
  if (PLAN_ORDER.test(prompt)) return extractPlanPaths(prompt);
  return PLAN_REFERENCE.test(prompt) ? proposedPaths : undefined;
}
