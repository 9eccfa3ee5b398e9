import type { Command } from "commander";
import { formatRejection, listRejections, type Rejection } from "../../../exporters/otlp/collector-state.ts";
import { resolveExportSettings } from "../../../exporters/settings.ts";
import { ConstraintGuardError } from "../../errors.ts";
import { HOOK_HARNESSES } from "../../harnesses/registry.ts";
import { findInstallations } from "../../hooks/install/installations.ts";
import { listLiveSessions, readSessionReport, type SessionSummary } from "../../hooks/state/sessions.ts";
import { loadProject } from "../../project/project.ts";
import { getStaleContractNotices } from "../../scope-history/stale.ts";
import { formatUrlForDisplay } from "../../system/user-config.ts";
import { getUserDirectories } from "../../system/user-directories.ts";
import { printJson, printLine, printWarning } from "../output.ts";

interface SessionStatus extends Omit<SessionSummary, "updated"> {
  updated: string;
  rules: number;
  tool_calls: number;
  wasted_tokens: number;
  drift_score: number | null;
  blocked: number;
}

interface ProjectStatus {
  root: string;
  hooks: { harness: string; file: string }[];
  policy: { file: string; rules: number; protectedPaths: string[] } | null;
  contract: { file: string; task: string | null } | null;
  export: { endpoint: string; content: boolean; waiting: number; dropped: number; error?: string } | null;
  /** What collectors rejected recently, from any sender. Omitted if there is nothing. */
  rejections?: Rejection[];
  sessions: SessionStatus[];
}

const MAX_SESSION_COUNT = 5;

export function defineCommand(command: Command): void {
  command.option("--json", "print JSON").action(async ({ json }: { json?: boolean }) => {
    const project = loadProject(process.cwd());
    const { root, policy, policyFile, contract, contractFile, loadError } = project;
    if (loadError !== undefined)
      throw new ConstraintGuardError("invalid_config", `writes are denied until this error is fixed: ${loadError}`);
    const rejections = listRejections(getUserDirectories().state);
    const status: ProjectStatus = {
      root,
      hooks: findInstallations(root, process.env).map(({ installer, file }) => ({ harness: installer.harness, file })),
      policy: policyFile
        ? {
            file: policyFile,
            rules: policy.constraints?.length ?? 0,
            protectedPaths: policy.scope?.protectedPaths ?? [],
          }
        : null,
      contract: contract && contractFile ? { file: contractFile, task: contract.taskId ?? null } : null,
      export: await getExportStatus(),
      rejections: rejections.length > 0 ? rejections : undefined,
      sessions: listLiveSessions(root).slice(0, MAX_SESSION_COUNT).flatMap(readSessionStatus),
    };
    for (const notice of getStaleContractNotices(project)) printWarning(notice);
    if (json) printJson(status);
    else printLine(formatProjectStatus(status));
  });
}

async function getExportStatus(): Promise<ProjectStatus["export"]> {
  const settings = resolveExportSettings(process.env);
  if (!settings.traces) return null;
  const { waiting, dropped, error } = (await import("../../../exporters/spool/flush.ts")).getSpoolStatus(settings);
  return { endpoint: formatUrlForDisplay(settings.traces.url), content: settings.content, waiting, dropped, error };
}

function readSessionStatus({ id, harness, updated }: SessionSummary): SessionStatus[] {
  const report = readSessionReport(id);
  if (!report) return [];
  const { constraints, tool_calls, budget, scope } = report;
  const rules = constraints.filter(({ status }) => status === "active").length;
  const counts = { rules, tool_calls, wasted_tokens: budget.unused_tokens };
  const drift = { drift_score: scope?.drift_score ?? null, blocked: scope?.blocked ?? 0 };
  return [{ id, harness, updated: new Date(updated).toISOString(), ...counts, ...drift }];
}

function formatProjectStatus({
  root,
  hooks,
  policy,
  contract,
  export: exportState,
  rejections,
  sessions,
}: ProjectStatus): string {
  const rows: [label: string, lines: string[], placeholder: string][] = [
    ["Project", [root], ""],
    [
      "Hooks",
      hooks.map(({ harness, file }) => `${harness}: ${file}`),
      `none; run \`cg install ${HOOK_HARNESSES[0]?.name}\``,
    ],
    [
      "Policy",
      policy
        ? [policy.file, `rules: ${policy.rules}; protected: ${policy.protectedPaths.join(", ") || "nothing"}`]
        : [],
      "none; run `cg init`",
    ],
    [
      "Contract",
      contract ? [`${contract.task ?? contract.file}; see \`cg scope status\``] : [],
      "none; run `cg scope init`",
    ],
    [
      "Export",
      exportState
        ? [
            `${exportState.endpoint}, ${exportState.content ? "with" : "without"} content`,
            ...(exportState.waiting > 0
              ? [`spans waiting: ${exportState.waiting}${exportState.error ? ` (${exportState.error})` : ""}`]
              : []),
            ...(exportState.dropped > 0 ? [`spans discarded so far: ${exportState.dropped}`] : []),
          ]
        : [],
      "off; run `cg config set endpoint URL`",
    ],
    ["Rejected", rejections?.map(formatRejection) ?? [], ""],
    ["Sessions", sessions.flatMap(formatSessionStatus), "none yet"],
  ];
  return rows
    .filter(([, lines, placeholder]) => lines.length > 0 || placeholder !== "")
    .flatMap(([label, lines, placeholder]) =>
      (lines.length > 0 ? lines : [placeholder]).map((line, index) => (index === 0 ? label : "").padEnd(10) + line),
    )
    .join("\n");
}

function formatSessionStatus(session: SessionStatus): string[] {
  const { id, harness, updated, rules, tool_calls, wasted_tokens, drift_score, blocked } = session;
  const drift = drift_score === null ? "" : `; drift: ${drift_score}; blocked writes: ${blocked}`;
  return [
    `${updated.slice(0, 16).replace("T", " ")} UTC  ${harness}  ${id}`,
    `  rules: ${rules}; tool calls: ${tool_calls}; wasted tokens: about ${wasted_tokens}${drift}`,
  ];
}
