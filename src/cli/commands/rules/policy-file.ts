import { existsSync } from "node:fs";
import { join } from "node:path";
import { getCheckAction, indexExplicitChecks } from "../../../constraints/checks/compile.ts";
import { RuleStore } from "../../../constraints/rule-store.ts";
import type { Action, Rule } from "../../../events.ts";
import { validatePolicy } from "../../../project/policy.ts";
import type { Project } from "../../../project/project.ts";
import { POLICY_FILE } from "../../../project/project-root.ts";
import { readTextFile, writeFileAtomic } from "../../../system/files.ts";
import { parseJsonc } from "../../../system/json.ts";

export function getPolicyRules({ policy }: Project): Rule[] {
  return new RuleStore().setPolicy(policy.constraints ?? []);
}

/** Returns a function that gives the action of a rule's check under the policy of `project`, if it has a check. */
export function createActionResolver(project: Project): (rule: Rule) => Action | undefined {
  const { constraints = [], derivedChecks } = project.policy;
  const checksByRuleId = indexExplicitChecks(getPolicyRules(project), constraints);
  return (rule) => getCheckAction(rule, checksByRuleId.get(rule.id), derivedChecks);
}

/**
 * Applies `transformText` to the active policy file, validates the result and returns the file path. In a worktree
 * without a policy file, the active file is that of the main checkout.
 */
export function editPolicyFile({ policyFile, root }: Project, transformText: (text: string) => string): string {
  const file = policyFile ?? join(root, POLICY_FILE);
  const text = transformText(existsSync(file) ? readTextFile(file) : "{}\n");
  validatePolicy(parseJsonc(text, file), file);
  writeFileAtomic(file, text);
  return file;
}
