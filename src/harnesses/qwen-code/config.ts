import type { ConfigLayout } from "../harness.ts";

export const APPROVALS_FILE = "hookApprovals.json";

export const config = {
  directoryName: ".qwen",
  settingsFileNames: ["settings.json"],
  trustFileNames: [APPROVALS_FILE, "trustedFolders.json"],
  homeVariable: "QWEN_HOME",
  getHomeDirectory: (env, userHome) => env.QWEN_HOME || `${userHome}/.qwen`,
} satisfies ConfigLayout;
