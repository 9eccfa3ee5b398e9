import type { ConfigLayout } from "../harness.ts";

export const config = {
  directoryName: ".claude",
  settingsFileNames: ["settings.json", "settings.local.json"],
  homeVariable: "CLAUDE_CONFIG_DIR",
  getHomeDirectory: (env, userHome) => env.CLAUDE_CONFIG_DIR || `${userHome}/.claude`,
} satisfies ConfigLayout;
