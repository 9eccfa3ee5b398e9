import type { RuleResolver } from "../../../audit/span-files/rule-table.ts";
import { RuleStore } from "../../../constraints/rule-store.ts";
import { ConstraintGuardError } from "../../../errors.ts";
import type { Rule } from "../../../events.ts";
import { readRuleFiles } from "../../../harnesses/rule-files.ts";
import { listLiveSessions } from "../../../hooks/state/sessions.ts";
import { loadProject, type Project } from "../../../project/project.ts";
import { RuleCollector } from "../../../transcripts/rule-collector.ts";
import { openTranscript } from "../../../transcripts/transcript.ts";
import { hashToHex48 } from "../../../util/hashes.ts";
import { printWarning } from "../../output.ts";
import { endProgress, startProgress } from "../../progress.ts";
import { findRuleCandidates } from "./source-literals.ts";

/**
 * Loads the project of `directory`. Throws if its policy file is invalid, because the policy's rules would be missing
 * from the output.
 */
export function loadProjectWithValidPolicy(directory: string): Project {
  const project = loadProject(directory);
  if (project.policyFile && project.loadError?.includes(project.policyFile)) {
    throw new ConstraintGuardError("invalid_config", project.loadError);
  }
  return project;
}

export function loadRuleFiles(path: string): RuleStore {
  const ruleStore = new RuleStore(undefined, { onWarning: printWarning });
  for (const file of readRuleFiles(path)) ruleStore.declareDocument({ origin: "file", ...file });
  return ruleStore;
}

/** Returns the initial rules of a new session: those of the rule files in `root` and those of `policy`. */
export function loadProjectRules({ root, policy }: Project): readonly Rule[] {
  const ruleStore = loadRuleFiles(root);
  ruleStore.setPolicy(policy.constraints ?? []);
  return ruleStore.getAllRules();
}

export async function loadTranscriptRules(file: string): Promise<readonly Rule[]> {
  const collector = new RuleCollector(file, { rules: "all", onWarning: printWarning });
  const transcript = await openTranscript(file, { onWarning: printWarning });
  startProgress("Reading", [file]);
  await transcript.read(collector.processEvent, { rulesOnly: true }).finally(endProgress);
  return collector.getAllRules();
}

/**
 * Returns the only session id that starts with `idPrefix`, or the id of the latest session if `idPrefix` is undefined.
 */
export function resolveSessionId(root: string, idPrefix: string | undefined): string | undefined {
  const sessionIds = listLiveSessions(root).map(({ id }) => id);
  if (idPrefix === undefined) return sessionIds[0];
  const matches = sessionIds.includes(idPrefix) ? [idPrefix] : sessionIds.filter((id) => id.startsWith(idPrefix));
  if (matches.length === 1) return matches[0];
  const hint =
    sessionIds.length === 0
      ? "the hooks have recorded no session"
      : `the latest sessions are ${sessionIds.slice(0, 5).join(", ")}`;
  throw new ConstraintGuardError(
    "invalid_input",
    `"${idPrefix}" does not match exactly one session of this project; ${hint}`,
  );
}

/** Returns a resolver for the rules of the project of `directory`, and then for the texts in `sourceFiles`. */
export function createRuleResolver(directory: string, sourceFiles: readonly string[]): RuleResolver {
  const candidates = sourceFiles.flatMap(findRuleCandidates);
  let rulesByExportId: Map<string, ReturnType<RuleResolver>> | undefined;
  return (exportId) => {
    // The project is loaded at first use, because an audit of transcripts resolves nothing. The first match wins.
    rulesByExportId ??= new Map(
      [...loadProjectRules(loadProjectWithValidPolicy(directory)), ...candidates]
        .reverse()
        .map((rule) => [rule.exportId, rule]),
    );
    return rulesByExportId.get(exportId);
  };
}

export function matchesRuleIdentifier(rule: Pick<Rule, "id" | "exportId">, identifier: string): boolean {
  return rule.id === identifier || rule.exportId === identifier || hashToHex48(rule.id) === identifier;
}
