import { spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import { findMainCheckout } from "../../project/git.ts";
import { findCheckoutRoot } from "../../project/project-root.ts";
import { findDisableAllHooksKey } from "../hook-settings.ts";
import type { Installer, InstallLocation } from "../installer.ts";
import { findDisablingSetting, listAdminSettingsFiles } from "./admin-settings.ts";
import { config } from "./config.ts";

const TIMEOUT_SECONDS = 60;
const VERSION_TIMEOUT_MS = 5000;
const SKILL_COMMAND_EVENT = "PreSkillShellCommand";
/** An older version opens a warning dialog at startup if the settings name `SKILL_COMMAND_EVENT`. */
const SKILL_COMMAND_MIN_VERSION = "2.1.332";

export const installer: Installer = {
  eventNames: [
    ...["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch"],
    ...["PreCompact", "PostCompact", "SubagentStart", "SubagentStop", "Stop", "StopFailure", "SessionEnd"],
    ...["InstructionsLoaded", SKILL_COMMAND_EVENT],
  ],
  findUnsupportedEventNames: (env) => (isOlderThan(SKILL_COMMAND_MIN_VERSION, env) ? [SKILL_COMMAND_EVENT] : []),
  allowsComments: false,
  getSettingsFile,
  createHandler: (eventName, command) => ({
    type: "command",
    command,
    timeout: TIMEOUT_SECONDS,
    // Without `onFailure`, Claude Code runs the tool call if the hook times out.
    ...((eventName === "PreToolUse" || eventName === SKILL_COMMAND_EVENT) && { onFailure: "block" }),
  }),
  listProjectLocations,
  listAdminSettingsFiles,
  findDisablingKey: findDisableAllHooksKey,
  findProblems(location) {
    const locations = listProjectLocations({
      root: location.worktreeRoot ?? location.root,
      env: location.env,
      isUserLevel: false,
    });
    // Local settings take precedence over shared ones.
    const files = [
      ...locations.toSorted((a, b) => Number(a.isShared ?? false) - Number(b.isShared ?? false)),
      { ...location, isUserLevel: true },
    ].map(getSettingsFile);
    const problem = findDisablingSetting(listAdminSettingsFiles(location.env), files);
    return problem ? [problem] : [];
  },
  createWritePayload: (file) => ({ tool_name: "Write", tool_input: { file_path: file, content: "" } }),
};

/** Returns true if the `claude` on the `PATH` of `env` reports a version below `minVersion`. */
function isOlderThan(minVersion: string, env: NodeJS.ProcessEnv): boolean {
  const { stdout } = spawnSync("claude --version", { shell: true, env, encoding: "utf8", timeout: VERSION_TIMEOUT_MS });
  const version = /\d+\.\d+\.\d+/.exec(stdout ?? "")?.[0];
  return version !== undefined && version.localeCompare(minVersion, "en", { numeric: true }) < 0;
}

/** Claude Code also loads the local settings at the root of the main checkout, so they apply in every worktree. */
function listProjectLocations(location: InstallLocation): InstallLocation[] {
  const checkoutRoot = findCheckoutRoot(location.root);
  const mainRoot = checkoutRoot && findMainCheckout(checkoutRoot);
  const inheritedLocations = mainRoot ? [{ ...location, root: mainRoot, worktreeRoot: location.root }] : [];
  return [location, { ...location, isShared: true }, ...inheritedLocations];
}

function getSettingsFile({ root, env, isUserLevel, isShared }: InstallLocation): string {
  if (!isUserLevel) return join(root, config.directoryName, isShared ? "settings.json" : "settings.local.json");
  return join(config.getHomeDirectory(env, homedir()), "settings.json");
}
