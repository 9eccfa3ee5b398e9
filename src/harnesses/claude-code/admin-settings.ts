/** Reads the settings that an organization manages, which take precedence over all others. */
import { readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { runIgnoringErrors } from "../../util/try.ts";
import { listManagedHandlers, readSettings } from "../hook-settings.ts";
import { config } from "./config.ts";

const SYSTEM_DIRECTORIES: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
};
/** Server-managed settings do not apply if one of these variables selects another provider. */
const PROVIDER_VARIABLES = [
  "ANTHROPIC_BASE_URL",
  "CLAUDE_CODE_USE_BEDROCK",
  "CLAUDE_CODE_USE_VERTEX",
  "CLAUDE_CODE_USE_FOUNDRY",
];

/** Returns the readable managed settings files, highest precedence first. */
export function listAdminSettingsFiles(
  env: NodeJS.ProcessEnv,
  systemDirectory: string = SYSTEM_DIRECTORIES[process.platform] ?? "/etc/claude-code",
): string[] {
  const dropInDirectory = join(systemDirectory, "managed-settings.d");
  const dropInNames = (runIgnoringErrors(() => readdirSync(dropInDirectory)) ?? []).filter((name) =>
    /^[^.].*\.json$/.test(name),
  );
  const usesServerSettings = !PROVIDER_VARIABLES.some((name) => env[name]);
  return [
    ...(usesServerSettings ? [join(config.getHomeDirectory(env, homedir()), "remote-settings.json")] : []),
    ...dropInNames
      .sort()
      .reverse()
      .map((name) => join(dropInDirectory, name)),
    join(systemDirectory, "managed-settings.json"),
  ].filter((file) => runIgnoringErrors(() => readSettings(file, false).text));
}

/**
 * Returns the reason why Claude Code runs no ConstraintGuard hook, or undefined if it runs them. Both lists are in
 * order of precedence.
 */
export function findDisablingSetting(adminFiles: readonly string[], otherFiles: readonly string[]): string | undefined {
  const findEnablingFile = (files: readonly string[], key: string): string | undefined => {
    const file = files.find((candidate) => readSettings(candidate, false).values[key] !== undefined);
    return file !== undefined && readSettings(file, false).values[key] === true ? file : undefined;
  };
  const hasAdminHooks = adminFiles.some((file) => listManagedHandlers(readSettings(file, false).hooks).length > 0);
  const disablingFile = findEnablingFile(
    hasAdminHooks ? adminFiles : [...adminFiles, ...otherFiles],
    "disableAllHooks",
  );
  if (disablingFile) return `Claude Code runs no hooks. Remove "disableAllHooks" from ${disablingFile}.`;
  const restrictingFile = hasAdminHooks ? undefined : findEnablingFile(adminFiles, "allowManagedHooksOnly");
  return (
    restrictingFile &&
    `Claude Code does not run these hooks, because ${restrictingFile} sets "allowManagedHooksOnly". Ask your administrator to add the hooks that \`cg install claude-code --shared\` writes to the managed settings.`
  );
}
