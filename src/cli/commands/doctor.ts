import { mkdtempSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { formatRejection, listRejections } from "../../../exporters/otlp/collector-state.ts";
import { resolveExportSettings } from "../../../exporters/settings.ts";
import { getErrorMessage } from "../../errors.ts";
import { HOOK_HARNESSES } from "../../harnesses/registry.ts";
import { diagnoseInstallation } from "../../hooks/install/diagnose.ts";
import { findInstallations, findUnloadedInstallations } from "../../hooks/install/installations.ts";
import { findPinOverflow } from "../../hooks/pin-capacity.ts";
import { loadProject, type Project } from "../../project/project.ts";
import { makeDirectory } from "../../system/make-directory.ts";
import { formatUrlForDisplay } from "../../system/user-config.ts";
import { getUserDirectories } from "../../system/user-directories.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import { printJson, printLine } from "../output.ts";

interface CheckResult {
  name: string;
  ok: boolean;
  /** A description of the result. If `ok` is false, it states the cause and the fix. */
  detail: string;
}

export function defineCommand(command: Command): void {
  command.option("--json", "print JSON").action(async ({ json }: { json?: boolean }) => {
    const project = loadProject(process.cwd());
    const checks = [
      ...checkHooks(project),
      checkPolicy(project),
      ...checkPinCapacity(project),
      checkStateDirectory(),
      await checkCollector(),
      ...checkRejections(),
    ];
    const ok = checks.every((check) => check.ok);
    if (json) printJson({ ok, checks });
    else for (const check of checks) printLine(`${check.ok ? "ok  " : "FAIL"}  ${check.name}: ${check.detail}`);
    if (!ok) process.exitCode = 1;
  });
}

function checkHooks({ root }: Project): CheckResult[] {
  const installations = findInstallations(root, process.env);
  const loadedFiles = installations.map(({ file }) => file);
  const worktreeFailures = findUnloadedInstallations(root, process.env, loadedFiles)
    .filter(
      ({ installer }) => !installations.some((installation) => installation.installer.harness === installer.harness),
    )
    .map(({ installer: { harness, title }, file }) => ({
      name: `${harness} hooks`,
      ok: false,
      detail: `${title} does not load ${file} in this worktree. Run \`cg install ${harness}\` here, or with --user for all worktrees.`,
    }));
  if (installations.length === 0 && worktreeFailures.length === 0) {
    const commands = HOOK_HARNESSES.map(({ name }) => `\`cg install ${name}\``);
    const detail = `none are installed. Run ${commands.slice(0, -1).join(", ")} or ${commands.at(-1)}.`;
    return [{ name: "hooks", ok: false, detail }];
  }
  const results = installations.flatMap((installation): CheckResult[] => {
    const name = `${installation.installer.harness} hooks`;
    const problems = diagnoseInstallation(installation);
    if (problems.length > 0) return problems.map((detail) => ({ name, ok: false, detail }));
    return [{ name, ok: true, detail: `in ${installation.file}; a test write to a protected file was stopped` }];
  });
  return [...results, ...worktreeFailures];
}

function checkPolicy({ loadError, policyFile, contractFile }: Project): CheckResult {
  const files = [policyFile, contractFile].filter(Boolean).join(" and ");
  const detail = loadError ?? (files ? `${files} can be read` : "none, so no file is protected; `cg init` writes one");
  return { name: "policy", ok: loadError === undefined, detail };
}

function checkPinCapacity({ root, policy }: Project): CheckResult[] {
  const installedNames = findInstallations(root, process.env).map(({ installer }) => installer.harness);
  const harnesses = HOOK_HARNESSES.filter(({ name }) => installedNames.length === 0 || installedNames.includes(name));
  const detail = findPinOverflow(policy, harnesses);
  return detail ? [{ name: "rules", ok: false, detail }] : [];
}

function checkStateDirectory(): CheckResult {
  const { state } = getUserDirectories();
  try {
    makeDirectory(state, 0o700);
    rmdirSync(mkdtempSync(join(state, "doctor-")));
    return { name: "journals", ok: true, detail: `kept in ${state}` };
  } catch (error) {
    return {
      name: "journals",
      ok: false,
      detail: `${getErrorMessage(error)}. Make it writable, or set CG_HOME to a writable directory.`,
    };
  }
}

/** A rejection is a failure only if it is the latest response of a configured collector. Others are informational. */
function checkRejections(): CheckResult[] {
  const settings = runIgnoringErrors(() => resolveExportSettings(process.env));
  return listRejections(getUserDirectories().state).map((rejection) => {
    const destination = settings?.[rejection.signal];
    const isConfigured = destination !== undefined && formatUrlForDisplay(destination.url) === rejection.endpoint;
    return { name: "export", ok: rejection.recovered || !isConfigured, detail: formatRejection(rejection) };
  });
}

async function checkCollector(): Promise<CheckResult> {
  try {
    const settings = resolveExportSettings(process.env);
    if (!settings.traces) {
      return { name: "collector", ok: true, detail: "none, so nothing is sent; `cg config set endpoint URL` sets one" };
    }
    await (await import("../../../exporters/otlp/http-client.ts")).probeCollector(settings.traces);
    const envWithoutOtel = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !name.startsWith("OTEL_")),
    );
    const affectedHarness = HOOK_HARNESSES.find(({ hookProtocol }) => hookProtocol.removesOtelVariables);
    const hint =
      affectedHarness && !resolveExportSettings(envWithoutOtel).traces
        ? `. ${affectedHarness.title} hides OTEL_* from hooks, so run \`cg config set endpoint URL\``
        : "";
    return { name: "collector", ok: true, detail: `${formatUrlForDisplay(settings.traces.url)} answers${hint}` };
  } catch (error) {
    const detail = `${getErrorMessage(error).replace(/\.$/, "")}. \`cg config set endpoint URL\` changes the address.`;
    return { name: "collector", ok: false, detail };
  }
}
