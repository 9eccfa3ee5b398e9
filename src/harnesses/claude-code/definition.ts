import type { HarnessWith } from "../harness.ts";
import { config } from "./config.ts";
import { claudeCodeHookProtocol } from "./hook-protocol.ts";
import { ruleFiles } from "./rule-files.ts";
import { transcriptFormat } from "./transcript-format.ts";

export const claudeCode: HarnessWith<"hookProtocol" | "getTranscriptFormat", "claude-code"> = {
  name: "claude-code",
  title: "Claude Code",
  providerName: "anthropic",
  ruleFiles,
  config,
  projectDirectoryVariable: "CLAUDE_PROJECT_DIR",
  findDisablingCommand: (program, args) =>
    program === "claude" && /^plugins? (?:disable|uninstall|remove) .*constraintguard/.test(args.join(" "))
      ? `claude ${args.slice(0, 2).join(" ")}`
      : undefined,
  // Other harnesses extend this payload format, so it is the default when no other definition matches.
  matchesHookPayload: () => true,
  hookProtocol: claudeCodeHookProtocol,
  getTranscriptFormat: () => transcriptFormat,
};
