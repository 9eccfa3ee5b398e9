import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { type JsonObject, toArray, toJsonObject } from "../../util/json-fields.ts";
import { describeDisablingKeys, readSettings } from "../hook-settings.ts";
import type { Installer, InstallLocation } from "../installer.ts";
import { isTrustedDirectory } from "../trusted-directories.ts";
import { config } from "./config.ts";

const HOOK_NAME = "constraintguard";
const TIMEOUT_MS = 60_000;

export const installer: Installer = {
  eventNames: ["SessionStart", "BeforeAgent", "BeforeModel", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"],
  allowsComments: true,
  getSettingsFile,
  createHandler: (_event, command) => ({ name: HOOK_NAME, type: "command", command, timeout: TIMEOUT_MS }),
  findDisablingKey,
  findProblems(location) {
    const files = [false, true].map((isUserLevel) => getSettingsFile({ ...location, isUserLevel }));
    const problems = describeDisablingKeys("Gemini CLI", files, findDisablingKey);
    const trustProblem =
      "Gemini CLI runs hooks only in a directory that you trust. Start `gemini` here once and trust it.";
    return isProjectTrusted(location) ? problems : [...problems, trustProblem];
  },
  createWritePayload: (file) => ({ tool_name: "write_file", tool_input: { file_path: file, content: "" } }),
};

function findDisablingKey(settings: JsonObject): string | undefined {
  const { enabled, disabled } = toJsonObject(settings.hooksConfig);
  return enabled === false || toArray(disabled).includes(HOOK_NAME) ? "hooksConfig" : undefined;
}

function getSettingsFile({ root, env, isUserLevel }: InstallLocation): string {
  return join(
    isUserLevel ? config.getHomeDirectory(env, homedir()) : join(root, config.directoryName),
    "settings.json",
  );
}

function isProjectTrusted(location: InstallLocation): boolean {
  const { env, root } = location;
  const userFile = getSettingsFile({ ...location, isUserLevel: true });
  const { folderTrust } = toJsonObject(readSettings(userFile, true).values.security);
  if (env.GEMINI_CLI_TRUST_WORKSPACE === "true" || toJsonObject(folderTrust).enabled === false) return true;
  const file = env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(dirname(userFile), "trustedFolders.json");
  return isTrustedDirectory(root, file);
}
