import type { Command } from "commander";
import { normalizeRuleText } from "../../../constraints/ids.ts";
import { ConstraintGuardError } from "../../../errors.ts";
import type { Rule } from "../../../events.ts";
import { readSessionRules, revokeSessionRule } from "../../../hooks/state/sessions.ts";
import { removePolicyRule } from "../../../project/policy-edits.ts";
import { printLine } from "../../output.ts";
import { editPolicyFile, getPolicyRules } from "./policy-file.ts";
import {
  loadProjectRules,
  loadProjectWithValidPolicy,
  matchesRuleIdentifier,
  resolveSessionId,
} from "./rule-sources.ts";

function dropRule(identifier: string, flags: { session?: string }): void {
  const project = loadProjectWithValidPolicy(".");
  const isSelected = (rule: Rule): boolean =>
    matchesRuleIdentifier(rule, identifier) || normalizeRuleText(rule.text) === normalizeRuleText(identifier);
  const indexes = getPolicyRules(project).flatMap((rule, index) => (isSelected(rule) ? index : []));
  if (indexes.length > 0 && flags.session === undefined) {
    const file = editPolicyFile(project, (policy) => indexes.reduceRight(removePolicyRule, policy));
    printLine(`Dropped from ${file}: ${identifier}`);
    return;
  }
  const session = resolveSessionId(project.root, flags.session);
  const sessionRule = session && readSessionRules(session).find((rule) => rule.status === "active" && isSelected(rule));
  if (sessionRule && revokeSessionRule(session, sessionRule.id)) {
    printLine(`Dropped in session ${session}: ${sessionRule.id}`);
    if (sessionRule.source)
      printLine(`It is still in ${sessionRule.source}:${sessionRule.line}, so later sessions will have it.`);
    return;
  }
  const fileRule = loadProjectRules(project).find((rule) => isSelected(rule) && rule.source);
  const message = fileRule
    ? `${identifier} is written in ${fileRule.source}:${fileRule.line}; remove it there`
    : `no active rule has the id, hash or text ${identifier}; \`cg rules\` lists them`;
  throw new ConstraintGuardError("invalid_input", message);
}

export function defineCommand(command: Command): void {
  command
    .argument("<id>", "the rule's id, hash or text")
    .option("--session <id>", "drop it in this session only")
    .action(dropRule);
}
