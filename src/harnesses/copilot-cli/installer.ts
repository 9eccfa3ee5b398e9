import { homedir } from "node:os";
import { join } from "node:path";
import { listAncestorDirectories, resolveRealPath } from "../../project/project-root.ts";
import { toStringArray } from "../../util/json-fields.ts";
import { describeDisablingKeys, findDisableAllHooksKey, readSettings } from "../hook-settings.ts";
import type { Installer, InstallLocation } from "../installer.ts";
import { config, HOOKS_FILE } from "./config.ts";

const TIMEOUT_SECONDS = 60;

export const installer: Installer = {
  eventNames: [
    ...["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"],
    ...["PreCompact", "Stop", "SessionEnd"],
  ],
  allowsComments: false,
  flatFormatVersion: 1,
  getSettingsFile,
  createHandler: (_eventName, command) => ({ type: "command", command, timeoutSec: TIMEOUT_SECONDS }),
  findDisablingKey: findDisableAllHooksKey,
  findProblems(location) {
    const userDirectory = config.getHomeDirectory(location.env, homedir());
    const settingsFiles = [
      getSettingsFile(location),
      join(userDirectory, "settings.json"),
      ...config.projectSettingsPaths.map((path) => join(location.root, path)),
    ];
    const problems = describeDisablingKeys("Copilot CLI", settingsFiles, findDisableAllHooksKey);
    if (location.isUserLevel || isProjectTrusted(location, userDirectory)) return problems;
    return [
      ...problems,
      "Copilot CLI runs a project's hooks only in a directory that you trust. Start `copilot` here once and trust it.",
    ];
  },
  createWritePayload: (path) => ({ tool_name: "Write", tool_input: { path, file_text: "" } }),
};

function getSettingsFile({ root, env, isUserLevel }: InstallLocation): string {
  return join(isUserLevel ? config.getHomeDirectory(env, homedir()) : join(root, ".github"), HOOKS_FILE);
}

function isProjectTrusted({ root }: InstallLocation, userDirectory: string): boolean {
  const { values } = readSettings(join(userDirectory, "config.json"), true);
  const trustedDirectories = toStringArray(values.trustedFolders ?? values.trusted_folders).map(resolveRealPath);
  return listAncestorDirectories(resolveRealPath(root)).some((directory) => trustedDirectories.includes(directory));
}
