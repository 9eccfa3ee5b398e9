import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempDisposableSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getErrorMessage } from "../../errors.ts";
import { isPortableCommand, listManagedHandlers, readSettings } from "../../harnesses/hook-settings.ts";
import type { InstallLocation } from "../../harnesses/installer.ts";
import { POLICY_FILE } from "../../project/project-root.ts";
import { PROJECT_ROOT_VARIABLES } from "./command.ts";
import type { Installation } from "./installations.ts";
import { type HarnessInstaller, listSupportedEventNames } from "./installers.ts";

const TEST_TIMEOUT_MS = 20_000;

/** Returns one message, including the fix, for each reason why the installation would not work. */
export function diagnoseInstallation({ installer, location, file }: Installation): string[] {
  const reinstallHint = `Run \`cg install ${installer.harness}${location.isUserLevel ? " --user" : location.isShared ? " --shared" : ""}\`.`;
  try {
    const { hooks } = readSettings(file, installer.allowsComments);
    const handlers = listManagedHandlers(hooks);
    const missingEvents = listSupportedEventNames(installer, location.env).filter(
      (event) => !handlers.some((indexedHandler) => indexedHandler.event === event),
    );
    const preToolHandler = handlers.find(({ event }) => event === installer.preToolEventName);
    const failure = preToolHandler && testPreToolHook(installer, String(preToolHandler.handler.command), location);
    const failureHint = isPortableCommand(preToolHandler?.handler.command)
      ? `The hook needs \`cg\` on PATH${location.isUserLevel ? "" : " or in the project's node_modules"}. Install the package there.`
      : reinstallHint;
    return [
      ...(missingEvents.length > 0 ? [`There is no hook for ${missingEvents.join(", ")}. ${reinstallHint}`] : []),
      ...(failure ? [`A test write to a protected file was not stopped by the hook: ${failure}. ${failureHint}`] : []),
      ...installer.findProblems(location, hooks),
    ];
  } catch (error) {
    return [getErrorMessage(error)];
  }
}

/**
 * Runs `command` on a write to a protected file, with a temporary project and `CG_HOME`. Returns the reason for the
 * failure, or undefined if the hook denied the write.
 */
function testPreToolHook(
  installer: HarnessInstaller,
  command: string,
  { root, worktreeRoot, env }: InstallLocation,
): string | undefined {
  using temporaryDirectory = mkdtempDisposableSync(join(tmpdir(), "cg-doctor-"));
  const cwd = join(temporaryDirectory.path, "project");
  mkdirSync(cwd);
  // A portable command looks for the package in the project.
  const packagesDirectory = join(worktreeRoot ?? root, "node_modules");
  if (existsSync(packagesDirectory)) symlinkSync(packagesDirectory, join(cwd, "node_modules"), "junction");
  writeFileSync(join(cwd, POLICY_FILE), JSON.stringify({ scope: { protectedPaths: ["protected.txt"] } }));
  const payload = { session_id: "doctor", cwd, hook_event_name: installer.preToolEventName };
  const { stdout, stderr, error } = spawnSync(command, {
    shell: true,
    cwd,
    input: JSON.stringify({ ...payload, ...installer.createWritePayload(join(cwd, "protected.txt")) }),
    env: {
      ...env,
      CG_HOME: join(temporaryDirectory.path, "home"),
      ...Object.fromEntries(PROJECT_ROOT_VARIABLES.map((variable) => [variable, cwd])),
      CG_RESIDENT: "0",
      OTEL_SDK_DISABLED: "true",
    },
    encoding: "utf8",
    timeout: TEST_TIMEOUT_MS,
  });
  if (stdout?.includes('"deny"') && stdout.includes("protected.txt is protected")) return undefined;
  return error?.message ?? (stderr.trim().split("\n", 1)[0] || "it returned no decision");
}
