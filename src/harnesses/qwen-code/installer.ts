import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { resolveRealPath } from "../../project/project-root.ts";
import { type JsonObject, toArray, toJsonObject } from "../../util/json-fields.ts";
import { describeDisablingKeys, findDisableAllHooksKey, readSettings } from "../hook-settings.ts";
import type { Installer, InstallLocation } from "../installer.ts";
import { isTrustedDirectory } from "../trusted-directories.ts";
import { APPROVALS_FILE, config } from "./config.ts";

const HOOK_NAME = "constraintguard";
const TIMEOUT_SECONDS = 60;

export const installer: Installer = {
  eventNames: [
    ...["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"],
    ...["PreCompact", "PostCompact", "SubagentStart", "SubagentStop", "Stop", "StopFailure", "SessionEnd"],
  ],
  allowsComments: true,
  getSettingsFile,
  createHandler: (eventName, command) => ({
    name: HOOK_NAME,
    type: "command",
    command,
    timeout: TIMEOUT_SECONDS,
    // Without `onFailure`, Qwen Code runs the tool call if the hook times out.
    ...(eventName === "PreToolUse" && { onFailure: "block" }),
  }),
  findDisablingKey,
  findProblems(location) {
    const files = [false, true].map((isUserLevel) => getSettingsFile({ ...location, isUserLevel }));
    const problems = describeDisablingKeys("Qwen Code", files, findDisablingKey);
    if (location.isUserLevel || isProjectApproved(location) || isProjectTrusted(location)) return problems;
    return [
      ...problems,
      "Qwen Code runs a project's hooks only with your approval. Start `qwen` here once and approve them.",
    ];
  },
  createWritePayload: (file) => ({ tool_name: "write_file", tool_input: { file_path: file, content: "" } }),
};

function findDisablingKey(settings: JsonObject): string | undefined {
  const isListed = toArray(toJsonObject(settings.hooks).disabled).includes(HOOK_NAME);
  return findDisableAllHooksKey(settings) ?? (isListed ? "hooks.disabled" : undefined);
}

function getSettingsFile({ root, env, isUserLevel }: InstallLocation): string {
  return join(
    isUserLevel ? config.getHomeDirectory(env, homedir()) : join(root, config.directoryName),
    "settings.json",
  );
}

/** Whether the user has approved this project's hooks. Qwen Code itself asks again if they have changed since. */
function isProjectApproved({ root, env }: InstallLocation): boolean {
  const file = env.QWEN_CODE_HOOK_APPROVALS_PATH || join(config.getHomeDirectory(env, homedir()), APPROVALS_FILE);
  return Object.entries(readSettings(file, true).values).some(
    ([directory, approval]) =>
      resolveRealPath(directory) === resolveRealPath(root) && toJsonObject(approval).status === "approved",
  );
}

/** Whether the user has enabled folder trust and trusted this project, which replaces the approval. */
function isProjectTrusted(location: InstallLocation): boolean {
  const userFile = getSettingsFile({ ...location, isUserLevel: true });
  const { folderTrust } = toJsonObject(readSettings(userFile, true).values.security);
  if (toJsonObject(folderTrust).enabled !== true) return false;
  return isTrustedDirectory(location.root, join(dirname(userFile), "trustedFolders.json"));
}
