import type { Command } from "commander";
import { getSessionDrifts, type SessionDrift } from "../../../scope-history/reports.ts";
import { getStaleContractNotices } from "../../../scope-history/stale.ts";
import { formatCount } from "../../../util/format.ts";
import { printJson, printLine } from "../../output.ts";
import { formatContract, formatSection, loadValidScopeContext } from "./shared.ts";

const NEAR_THRESHOLD_RATIO = 0.8;
const MAX_SESSION_COUNT = 5;
const MAX_FILE_COUNT = 20;

export function defineCommand(command: Command): void {
  command.option("--json", "print JSON").action(({ json }: { json?: boolean }) => {
    const { project, logDirectory } = loadValidScopeContext();
    const { root, contract, contractFile, scope, policy } = project;
    const sessions = scope ? getSessionDrifts(logDirectory, scope) : [];
    const notices = getStaleContractNotices(project);
    if (json) {
      const activeSettings = {
        contract: contract ?? null,
        contract_file: contractFile ?? null,
        policy: policy.scope ?? null,
      };
      return printJson({ root, ...activeSettings, threshold: scope?.threshold ?? null, sessions, notices });
    }
    const noContractMessage = contractFile
      ? `${contractFile} is disabled by the config.json in its directory.`
      : `No contract is in force in ${root}. Write one with \`cg scope init\`.`;
    const limits = `at most ${scope?.maxFileCount} files, drift threshold ${scope?.threshold}`;
    printLine(
      [
        contract ? `Task: ${contract.taskId ?? "unnamed"} (${limits})` : noContractMessage,
        ...formatContract(contract ?? {}, policy.scope?.protectedPaths),
        ...sessions.slice(0, MAX_SESSION_COUNT).flatMap(formatSessionDrift),
        ...(contract && sessions.length === 0 ? ["No write has been recorded for this task."] : []),
        ...notices,
      ].join("\n"),
    );
  });
}

function formatSessionDrift({ session, drift_score, threshold, over_threshold, files }: SessionDrift): string[] {
  const nearThresholdSuffix =
    drift_score > 0 && drift_score >= NEAR_THRESHOLD_RATIO * threshold ? ", near the threshold" : "";
  const changed = formatCount(files.filter((file) => file.changed).length, "file");
  const heading = `Session ${session ?? "unnamed"}: ${changed} changed, drift ${drift_score} of ${threshold}${over_threshold ? ", over the threshold" : nearThresholdSuffix}`;
  const driftedFiles = files.filter(({ points, blocked }) => points + blocked > 0);
  const rows = driftedFiles
    .slice(0, MAX_FILE_COUNT)
    .map(({ path, zone, points, blocked, suspected }): [string, string] => {
      const details = [
        zone,
        points > 0 && `+${points}`,
        blocked > 0 && `blocked ${formatCount(blocked, "time")}`,
        suspected && "suspected",
      ];
      return [path, details.filter(Boolean).join(", ")];
    });
  if (driftedFiles.length > rows.length) rows.push([`and ${driftedFiles.length - rows.length} more`, ""]);
  return rows.length > 0 ? formatSection(heading, rows) : [heading];
}
