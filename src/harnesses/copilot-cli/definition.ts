import type { HarnessWith } from "../harness.ts";
import { hasTimestampWithoutPermissionMode } from "../hook-protocol.ts";
import { markdownImports } from "../markdown-imports.ts";
import { config } from "./config.ts";
import { hookProtocol } from "./hook-protocol.ts";

const TURN_EVENT_NAME = /^(?:UserPromptSubmit|PreToolUse|PostToolUse(?:Failure)?|PreCompact|(?:Subagent)?Stop)$/;

export const copilotCli: HarnessWith<"hookProtocol", "copilot-cli", "copilot"> = {
  name: "copilot-cli",
  alias: "copilot",
  title: "Copilot CLI",
  ruleFiles: {
    locations: [".github/copilot-instructions.md", ".github/instructions/", "AGENTS.md", "CLAUDE.md", "GEMINI.md"],
    userLocations: ["copilot-instructions.md"],
    imports: markdownImports,
    // A file in the rule directory is conditional unless its `applyTo` glob matches every file.
    isSkippedAtStart: (path, frontMatter) =>
      !path.endsWith(".instructions.md") || !/^applyTo:\s*["']?\*\*(?:\/\*)?["']?\s*$/m.test(frontMatter),
  },
  config,
  projectDirectoryVariable: "COPILOT_PROJECT_DIR",
  matchesHookPayload(payload) {
    if ("sessionId" in payload) return true;
    if (!hasTimestampWithoutPermissionMode(payload)) return false;
    const eventName = String(payload.hook_event_name);
    // The session events of Gemini CLI differ only in having `transcript_path`.
    return eventName.startsWith("Session") ? !("transcript_path" in payload) : TURN_EVENT_NAME.test(eventName);
  },
  hookProtocol,
};
