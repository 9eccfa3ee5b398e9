import type { HarnessWith } from "../harness.ts";
import { hasTimestampWithoutPermissionMode } from "../hook-protocol.ts";
import { config } from "./config.ts";
import { hookProtocol } from "./hook-protocol.ts";
import { ruleFiles } from "./rule-files.ts";
import { transcriptFormat } from "./transcript-format.ts";

export const geminiCli: HarnessWith<"hookProtocol" | "getTranscriptFormat", "gemini-cli"> = {
  name: "gemini-cli",
  title: "Gemini CLI",
  providerName: "gcp.gemini",
  ruleFiles,
  config,
  projectDirectoryVariable: "GEMINI_PROJECT_DIR",
  matchesHookPayload(payload) {
    const eventName = String(payload.hook_event_name);
    return (
      /^(?:Before|After|PreCompress)/.test(eventName) ||
      (eventName.startsWith("Session") && hasTimestampWithoutPermissionMode(payload))
    );
  },
  hookProtocol,
  getTranscriptFormat: () => transcriptFormat,
};
