import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { readTextFile } from "../../system/files.ts";
import { listManagedHandlers } from "../hook-settings.ts";
import type { Installer, InstallLocation } from "../installer.ts";
import { config, HOOKS_FILE, PLUGIN_FILE } from "./config.ts";
import pluginText from "./plugin.ts" with { type: "text" };

/** TypeScript types a text import as the module's default export, although its value is the source code. */
const PLUGIN_SOURCE = String(pluginText);

export const installer: Installer = {
  eventNames: [
    ...["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"],
    ...["PreCompact", "ModelRequest", "Stop"],
  ],
  allowsComments: false,
  flatFormatVersion: 1,
  getSettingsFile: (location) => join(getConfigDirectory(location), HOOKS_FILE),
  createHandler: (_eventName, command) => ({ command }),
  planRelatedChange(location, _before, after) {
    const file = join(getConfigDirectory(location), PLUGIN_FILE);
    const text = listManagedHandlers(after).length > 0 ? PLUGIN_SOURCE : undefined;
    return readPlugin(file) === text ? undefined : { file, text, summary: "the plugin that runs the hooks" };
  },
  isGeneratedFile: (file) => file.endsWith(`/${PLUGIN_FILE}`) && readPlugin(file) === PLUGIN_SOURCE,
  findProblems(location) {
    const file = join(getConfigDirectory(location), PLUGIN_FILE);
    if (readPlugin(file) === PLUGIN_SOURCE) return [];
    return [`${file} is missing or outdated. Run \`cg install opencode${location.isUserLevel ? " --user" : ""}\`.`];
  },
  createWritePayload: (filePath) => ({ tool_name: "write", tool_input: { filePath, content: "" } }),
};

function getConfigDirectory({ root, env, isUserLevel }: InstallLocation): string {
  return isUserLevel ? config.getHomeDirectory(env, homedir()) : join(root, config.directoryName);
}

function readPlugin(file: string): string | undefined {
  return existsSync(file) ? readTextFile(file).replaceAll("\r\n", "\n") : undefined;
}
