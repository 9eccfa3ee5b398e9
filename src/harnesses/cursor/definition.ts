import type { HarnessWith } from "../harness.ts";
import { config } from "./config.ts";
import { hookProtocol } from "./hook-protocol.ts";

export const cursor: HarnessWith<"hookProtocol", "cursor"> = {
  name: "cursor",
  title: "Cursor",
  ruleFiles: {
    locations: [".cursorrules", ".cursor/rules/", "AGENTS.md"],
    // Any other rule is attached by a glob, by the model or by the user.
    isSkippedAtStart: (_path, frontMatter) => !/^alwaysApply:\s*true\b/m.test(frontMatter),
  },
  config,
  projectDirectoryVariable: "CURSOR_PROJECT_DIR",
  matchesHookPayload: (payload) => "cursor_version" in payload || "conversation_id" in payload,
  hookProtocol,
};
