import type { Check } from "../../events.ts";
import { createArgumentMatcher } from "./arguments.ts";
import {
  compileCommandPattern,
  compilePathGlobs,
  createCommandMatcher,
  createWriteMatcher,
  type Matcher,
} from "./matchers.ts";
import { createToolGlobMatcher } from "./tool-names.ts";

/** Compiles a check from the policy or from code to a matcher. Returns undefined if the check has no conditions. */
export function compileExplicitCheck({
  tool,
  command,
  path,
  argument = {},
  predicate,
  action,
}: Check): Matcher | undefined {
  // Conditions are ordered by specificity because the first one provides the violation's `detail`.
  const conditions: Matcher[] = [];
  if (command !== undefined) conditions.push(createCommandMatcher(...[command].flat().map(compileCommandPattern)));
  if (path !== undefined) conditions.push(createWriteMatcher(compilePathGlobs([path].flat())));
  const failsClosed = action === "ask" || action === "deny";
  for (const [name, globs] of Object.entries(argument))
    conditions.push(createArgumentMatcher(name, [globs].flat(), { failsClosed, hasToolCondition: tool !== undefined }));
  if (tool !== undefined) conditions.push(createToolGlobMatcher([tool].flat()));
  if (predicate) {
    conditions.push(({ call, evaluatePredicate }) => {
      const result = evaluatePredicate?.(predicate);
      // The error message is omitted because it may contain content.
      if (result === undefined) return failsClosed ? `${call.name} (its check threw an error)` : undefined;
      return result ? call.name : undefined;
    });
  }
  if (conditions.length === 0) return undefined;
  return (context) => {
    let firstDetail: string | undefined;
    for (const condition of conditions) {
      const detail = condition(context);
      if (detail === undefined) return undefined;
      firstDetail ??= detail;
    }
    return firstDetail;
  };
}
