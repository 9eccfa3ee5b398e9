import type { HarnessWith } from "../harness.ts";
import { config } from "./config.ts";
import { hookProtocol } from "./hook-protocol.ts";
import { ruleFiles } from "./rule-files.ts";
import { transcriptFormat } from "./transcript-format.ts";

export const codex: HarnessWith<"hookProtocol" | "getTranscriptFormat", "codex"> = {
  name: "codex",
  title: "Codex",
  providerName: "openai",
  ruleFiles,
  config,
  matchesHookPayload: (payload) =>
    "turn_id" in payload ||
    payload.tool_name === "apply_patch" ||
    /rollout-[^/\\]*$/.test(String(payload.transcript_path)),
  hookProtocol,
  getTranscriptFormat: () => transcriptFormat,
};
