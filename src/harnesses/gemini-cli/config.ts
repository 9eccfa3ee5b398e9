import type { ConfigLayout } from "../harness.ts";

export const config = {
  directoryName: ".gemini",
  settingsFileNames: ["settings.json", "settings.local.json"],
  trustFileNames: ["trustedFolders.json"],
  homeVariable: "GEMINI_CLI_HOME",
  getHomeDirectory: (env, userHome) => `${env.GEMINI_CLI_HOME || userHome}/.gemini`,
} satisfies ConfigLayout;
