import { homedir } from "node:os";
import { join } from "node:path";
import type { Installer } from "../installer.ts";
import { config } from "./config.ts";

const TIMEOUT_SECONDS = 60;

export const installer: Installer = {
  eventNames: [
    ...["sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "postToolUseFailure"],
    ...["preCompact", "stop", "sessionEnd"],
  ],
  allowsComments: true,
  flatFormatVersion: 1,
  getSettingsFile: ({ root, env, isUserLevel }) =>
    join(isUserLevel ? config.getHomeDirectory(env, homedir()) : join(root, config.directoryName), "hooks.json"),
  createHandler: (_eventName, command) => ({ command, timeout: TIMEOUT_SECONDS }),
  findProblems: () => [],
  createWritePayload: (file) => ({ tool_name: "Write", tool_input: { file_path: file, content: "" } }),
};
