import type { ConfigLayout } from "../harness.ts";

/** The file with the hook commands. `plugin.ts` repeats this name, because it cannot import project modules. */
export const HOOKS_FILE = "constraintguard-hooks.json";
export const PLUGIN_FILE = "plugins/constraintguard.ts";

export const config = {
  directoryName: ".opencode",
  settingsFileNames: [HOOKS_FILE, PLUGIN_FILE],
  homeVariable: "XDG_CONFIG_HOME",
  getHomeDirectory: (env, userHome) => `${env.XDG_CONFIG_HOME || `${userHome}/.config`}/opencode`,
} satisfies ConfigLayout;
