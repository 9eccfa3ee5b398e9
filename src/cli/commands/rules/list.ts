import { statSync } from "node:fs";
import { relative } from "node:path";
import type { Command } from "commander";
import { ConstraintGuardError, getErrorMessage } from "../../../errors.ts";
import type { Action, Rule } from "../../../events.ts";
import { listLiveSessions, readSessionRules } from "../../../hooks/state/sessions.ts";
import type { Project } from "../../../project/project.ts";
import { POLICY_FILE } from "../../../project/project-root.ts";
import { expandTranscriptPaths, findProjectTranscripts } from "../../../transcripts/discover.ts";
import { isTranscript } from "../../../transcripts/transcript.ts";
import { runIgnoringErrors } from "../../../util/try.ts";
import { printJson, printLine, printNote, printWarning } from "../../output.ts";
import { createActionResolver } from "./policy-file.ts";
import {
  loadProjectRules,
  loadProjectWithValidPolicy,
  loadRuleFiles,
  loadTranscriptRules,
  matchesRuleIdentifier,
  resolveSessionId,
} from "./rule-sources.ts";
import { findRuleCandidates } from "./source-literals.ts";

interface ListFlags {
  session?: string;
  json?: boolean;
}

type ListedRule = Rule & {
  session?: string;
  /** The action of the rule's check, or null if it has none. It is set only for the active rules of a project. */
  action?: Action | null;
};

function formatRuleLocation({ origin, source, line, turn, session }: ListedRule): string {
  if (origin === "policy") return POLICY_FILE;
  if (origin === "user") return `turn ${turn}${session ? ` of session ${session}` : ""}`;
  const relativePath = relative(process.cwd(), source ?? "");
  return `${origin === "file" && !relativePath.startsWith("..") ? relativePath : source}:${line}`;
}

function printRules(rules: readonly ListedRule[], json: boolean | undefined): void {
  if (json) {
    printJson(rules.map(({ exportId, ...rule }) => ({ ...rule, export_id: exportId })));
    return;
  }
  for (const rule of rules) {
    printLine(`${rule.severity.padEnd(6)} ${rule.text.replace(/\s+/g, " ")}`);
    const checkSuffix = rule.action === undefined ? "" : ` · ${rule.action ? `check: ${rule.action}` : "no check"}`;
    printLine(`       ${rule.id} · ${rule.origin} · ${rule.status} · ${formatRuleLocation(rule)}${checkSuffix}`);
  }
}

/**
 * Returns the current rules of `project`, merged with the rules that its latest session declared or revoked. If
 * `sessionIdPrefix` is set, returns only the rules of that session.
 */
function getCurrentRules(project: Project, sessionIdPrefix: string | undefined): readonly ListedRule[] {
  const session = resolveSessionId(project.root, sessionIdPrefix);
  const sessionRules = session === undefined ? [] : readSessionRules(session).map((rule) => ({ ...rule, session }));
  if (sessionIdPrefix !== undefined) return sessionRules;
  const getRuleKey = ({ origin, id }: Rule): string => `${origin} ${id}`;
  const inactiveRules = new Map(
    sessionRules.filter(({ status }) => status !== "active").map((rule) => [getRuleKey(rule), rule]),
  );
  const configuredRules = loadProjectRules(project).map((rule) => inactiveRules.get(getRuleKey(rule)) ?? rule);
  const listedKeys = new Set(configuredRules.map(getRuleKey));
  return [...configuredRules, ...sessionRules.filter((rule) => !listedKeys.has(getRuleKey(rule)))];
}

/**
 * Searches the project, its live sessions and then its transcripts for `identifier`, because a hash on a dashboard can
 * come from any session.
 */
async function findRuleByIdentifier(identifier: string, project: Project): Promise<ListedRule> {
  const findMatchingRule = (rules: readonly Rule[]): Rule | undefined =>
    rules.find((rule) => matchesRuleIdentifier(rule, identifier));
  const configuredRule = findMatchingRule(loadProjectRules(project));
  if (configuredRule) return configuredRule;
  for (const { id } of listLiveSessions(project.root)) {
    const rule = findMatchingRule(readSessionRules(id));
    if (rule) return { ...rule, session: id };
  }
  for (const file of findProjectTranscripts(project.root)) {
    try {
      const rule = findMatchingRule(await loadTranscriptRules(file));
      if (rule) return { ...rule, session: file };
    } catch (error) {
      printWarning(getErrorMessage(error));
    }
  }
  const message = `${identifier} is not a file, and no rule in this project or its sessions has that id or hash. For a rule in code, add the source files: cg rules ${identifier} FILE...`;
  throw new ConstraintGuardError("invalid_input", message);
}

async function loadTargetRules(target: string, flags: ListFlags): Promise<readonly ListedRule[]> {
  const stats = statSync(target, { throwIfNoEntry: false });
  if (!stats) return [await findRuleByIdentifier(target, loadProjectWithValidPolicy("."))];
  if (stats.isDirectory()) {
    const project = loadProjectWithValidPolicy(target);
    const getAction = createActionResolver(project);
    return getCurrentRules(project, flags.session).map((rule) =>
      rule.status === "active" ? { ...rule, action: getAction(rule) ?? null } : rule,
    );
  }
  return (await isTranscript(target)) ? loadTranscriptRules(target) : loadRuleFiles(target).getAllRules();
}

function printRuleFromSources(identifier: string, files: readonly string[], json: boolean | undefined): void {
  const rule = files.flatMap(findRuleCandidates).find((candidate) => matchesRuleIdentifier(candidate, identifier));
  if (!rule) {
    const message = `no text in ${files.join(", ")} has the hash ${identifier}; a rule that is assembled at run time cannot be found, so give it an id`;
    throw new ConstraintGuardError("invalid_input", message);
  }
  const { id, text, source, exportId } = rule;
  if (json) printJson([{ id, text, source, export_id: exportId }]);
  else printLine(`${text.replace(/\s+/g, " ")}\n  ${id} · ${source}`);
}

function explainEmptyList(target: string | undefined): string {
  // `expandTranscriptPaths` throws for a directory that contains no transcript.
  if (target && runIgnoringErrors(() => statSync(target).isDirectory() && expandTranscriptPaths([target])))
    return `${target} contains transcripts and no rule files; \`cg audit ${target}\` reports on all of them, and \`cg rules FILE\` lists the rules of one`;
  return "no rules are tracked; `cg rules add` adds one, and `cg rules explain` shows why a line was not classified as a rule";
}

async function listRules(target: string | undefined, sourceFiles: string[], flags: ListFlags): Promise<void> {
  if (target !== undefined && sourceFiles.length > 0) return printRuleFromSources(target, sourceFiles, flags.json);
  const rules = await loadTargetRules(target ?? ".", flags);
  if (rules.length === 0) printNote(explainEmptyList(target));
  printRules(rules, flags.json);
}

export function defineCommand(command: Command): void {
  command
    .argument("[target]", "a transcript, a rule file, a directory, or a rule's id or hash; by default this project")
    .argument("[files...]", "after a hash: the code, prompt or policy files in which to find its rule")
    .option("--session <id>", "the live session to list, instead of this project's latest")
    .option("--json", "print JSON")
    .action(listRules);
}
