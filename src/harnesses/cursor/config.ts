import type { ConfigLayout } from "../harness.ts";

export const config = {
  directoryName: ".cursor",
  settingsFileNames: ["hooks.json"],
  getHomeDirectory: (_env, userHome) => `${userHome}/.cursor`,
} satisfies ConfigLayout;
