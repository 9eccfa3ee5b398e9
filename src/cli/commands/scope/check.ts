import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { ConstraintGuardError } from "../../../errors.ts";
import { formatAnnotation } from "../../../gate/annotations.ts";
import { evaluateDiff, evaluatePaths, type GateResult, requireScope } from "../../../gate/evaluate.ts";
import { runGit } from "../../../project/git.ts";
import { loadProject } from "../../../project/project.ts";
import { findProjectRoot } from "../../../project/project-root.ts";
import type { Scope } from "../../../scope/scope.ts";
import { EffectLog } from "../../../tool-calls/effect-log.ts";
import { FileSystemView } from "../../../tool-calls/file-system-view.ts";
import { TOOL_DIRECTORY_PATTERN } from "../../../tool-calls/walk.ts";
import { getBaseName, joinPath, resolvePath, resolveRealPath } from "../../../tool-calls/workspace.ts";
import { EXIT_GATE_FAILED, printJson, printLine, printNote } from "../../output.ts";

interface CheckOptions {
  base?: string;
  accept?: string[];
  json?: boolean;
  annotations?: boolean;
}

export function defineCommand(command: Command): void {
  command
    .argument("[paths...]", "files to check; by default, those that git reports as changed")
    .option(
      "--base <ref>",
      "also check the commits since the merge base with <ref>, under the policy of <ref> instead of that of HEAD",
    )
    .option("--accept <glob>", "pass the changes to these files; repeatable", (glob, globs: string[] = []) => [
      ...globs,
      glob,
    ])
    .option("--json", "print JSON")
    .addOption(new Option("--annotations", "print GitHub Actions annotations").conflicts("json"))
    .action((paths: string[], options: CheckOptions) => {
      const result = checkScope(paths, options);
      if (listFailures(result).length > 0) process.exitCode = EXIT_GATE_FAILED;
      if (!options.json) return printResult(result, options);
      const { files, drift_score, threshold, over_threshold, task } = result.report;
      const { findings } = result;
      printJson({
        files: files.map(({ path, zone }) => ({ path, zone })),
        drift_score,
        threshold,
        over_threshold,
        task,
        findings,
      });
    });
}

function listFailures({ report, findings }: GateResult): string[] {
  const protectedCount = report.files.filter(({ zone }) => zone === "protected").length;
  const violationCount = findings.filter(({ kind, level }) => kind === "rule" && level === "error").length;
  return [
    ...(protectedCount > 0 ? [`${protectedCount} protected file${protectedCount === 1 ? "" : "s"} changed`] : []),
    ...(violationCount > 0 ? [`${violationCount} rule violation${violationCount === 1 ? "" : "s"}`] : []),
    ...(report.over_threshold ? ["over the threshold"] : []),
  ];
}

function printResult(result: GateResult, { base, annotations }: CheckOptions): void {
  const { report, findings } = result;
  if (report.files.length === 0) printNote(`no file has changed${base ? "" : "; to include commits, pass --base"}`);
  if (annotations) {
    const pathPrefix = runGit(["rev-parse", "--show-prefix"], findProjectRoot(process.cwd()))?.replace(/\n$/, "") ?? "";
    for (const finding of findings) printLine(formatAnnotation(finding, pathPrefix));
  } else {
    const reportedPaths = new Set(findings.map(({ path }) => path));
    for (const { path, zone, points } of report.files) {
      // The zone "allowed" would contradict a finding about the same file.
      if (zone !== "allowed" || !reportedPaths.has(path))
        printLine(`${zone.padEnd(10)}${path}${points ? `  +${points}` : ""}`);
    }
    for (const { path, level, message } of findings) printLine(`${level}: ${path} ${message}`);
  }
  const failures = listFailures(result);
  const summary = `Drift: ${report.drift_score} (threshold ${report.threshold}): ${failures.join(", ") || "passed"}`;
  printLine(annotations && failures.length > 0 ? `::error title=ConstraintGuard::${summary}` : summary);
  if (failures.length > 0) printNote("after a review, pass an intended change with --accept PATH");
}

/** Evaluates `paths`, or the files that git reports as changed if `paths` is empty. */
export function checkScope(paths: string[], { base, accept = [] }: CheckOptions = {}): GateResult {
  if (paths.length > 0 && base !== undefined) {
    throw new ConstraintGuardError("invalid_input", "pass either paths or --base, not both");
  }
  const project = loadProject(process.cwd());
  if (paths.length === 0) return evaluateDiff(project, base, accept);
  const scope = requireScope(project);
  const { workspace, zones } = scope;
  const cwd = resolvePath(resolve(), "", workspace);
  const files = paths
    .flatMap((path) => expandPathToFiles(path, scope))
    .map((path) => {
      const normalizedPath = resolvePath(path, cwd, workspace);
      const resolvedPath = resolveRealPath(joinPath(path, cwd, workspace), workspace);
      return zones.classifyPath(resolvedPath, normalizedPath) ?? { path: normalizedPath, zone: "allowed" as const };
    });
  return evaluatePaths(project, files, accept);
}

/** Expands a directory `path` to the files it contains, so that a protected file inside it is detected. */
export function expandPathToFiles(path: string, { workspace }: Scope): string[] {
  const files = new FileSystemView(new EffectLog(workspace), resolvePath(resolve(), "", workspace));
  const contents =
    files.getEntryKind(path) === "directory" && !TOOL_DIRECTORY_PATTERN.test(getBaseName(path))
      ? files.listFilesRecursively(path)
      : [];
  if (files.log.effects.opaque)
    throw new ConstraintGuardError("limit", `${path} contains too many files; specify a smaller directory`);
  return contents.length > 0 ? contents.map((entry) => entry.path).sort() : [path];
}
