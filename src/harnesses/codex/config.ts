import type { ConfigLayout } from "../harness.ts";

export const config = {
  directoryName: ".codex",
  settingsFileNames: ["hooks.json", "config.toml"],
  homeVariable: "CODEX_HOME",
  getHomeDirectory: (env, userHome) => env.CODEX_HOME || `${userHome}/.codex`,
} satisfies ConfigLayout;
