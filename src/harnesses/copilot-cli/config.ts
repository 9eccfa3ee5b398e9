import type { ConfigLayout } from "../harness.ts";

export const HOOKS_FILE = "hooks/constraintguard.json";

export const config = {
  directoryName: ".copilot",
  settingsFileNames: [HOOKS_FILE, "settings.json"],
  projectSettingsPaths: [
    `.github/${HOOKS_FILE}`,
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
  ],
  trustFileNames: ["config.json"],
  homeVariable: "COPILOT_HOME",
  getHomeDirectory: (env, userHome) => env.COPILOT_HOME || `${userHome}/.copilot`,
} satisfies ConfigLayout;
