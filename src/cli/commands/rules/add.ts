import { type Command, Option } from "commander";
import { normalizeRuleText } from "../../../constraints/ids.ts";
import { ConstraintGuardError } from "../../../errors.ts";
import type { Action, Rule, Severity } from "../../../events.ts";
import { insertPolicyRule, setPolicyRuleAction } from "../../../project/policy-edits.ts";
import { printLine } from "../../output.ts";
import { createActionResolver, editPolicyFile, getPolicyRules } from "./policy-file.ts";
import { loadProjectWithValidPolicy } from "./rule-sources.ts";

interface AddFlags {
  id?: string;
  severity?: Severity;
  action?: Action;
}

const ACTION_DESCRIPTIONS: Record<Action | "none", string> = {
  none: 'It has no check: the agent is told the rule, but violations are not detected. To detect them, give it a "check" with a "path", "command" or "tool".',
  record:
    "A call that violates it still runs, and is recorded. To block the call, repeat this command with --action deny.",
  ask: "A call that violates it needs the user's approval.",
  deny: "A call that violates it is blocked.",
};

function addRule(words: string[], { id, severity, action }: AddFlags): void {
  const text = words.join(" ").trim();
  if (text === "") throw new ConstraintGuardError("invalid_input", "the rule text is empty");
  const project = loadProjectWithValidPolicy(".");
  const rules = getPolicyRules(project);
  const duplicateIndex = rules.findIndex((rule) => normalizeRuleText(rule.text) === normalizeRuleText(text));
  const duplicate = rules[duplicateIndex];
  if (duplicate && ((id ?? duplicate.id) !== duplicate.id || (severity ?? duplicate.severity) !== duplicate.severity))
    throw new ConstraintGuardError("invalid_input", `the policy has this rule as ${duplicate.id}; drop it first`);
  if (!duplicate) {
    const entry = (id ?? severity ?? action) === undefined ? text : { id, text, severity, check: action && { action } };
    editPolicyFile(project, (policy) => insertPolicyRule(policy, entry));
  } else if (action) editPolicyFile(project, (policy) => setPolicyRuleAction(policy, duplicateIndex, action));

  const updatedProject = loadProjectWithValidPolicy(".");
  const rule = getPolicyRules(updatedProject).at(duplicate ? duplicateIndex : -1) as Rule;
  const outcome = duplicate ? (action ? "Updated in" : "Already in") : "Added to";
  printLine(`${outcome} ${updatedProject.policyFile}: ${rule.id}`);
  printLine(ACTION_DESCRIPTIONS[createActionResolver(updatedProject)(rule) ?? "none"]);
}

export function defineCommand(command: Command): void {
  command
    .argument("<text...>", "the rule text")
    .option("--id <id>", "a custom id, which telemetry exports unhashed")
    .addOption(new Option("--severity <severity>", "must by default").choices(["must", "should"]))
    .addOption(
      new Option(
        "--action <action>",
        "the action of the check that is derived from the text; also updates an existing rule",
      ).choices(["record", "ask", "deny"]),
    )
    .action(addRule);
}
