import type { HarnessWith } from "../harness.ts";
import { markdownImports } from "../markdown-imports.ts";
import { config } from "./config.ts";
import { hookProtocol } from "./hook-protocol.ts";

export const qwenCode: HarnessWith<"hookProtocol", "qwen-code"> = {
  name: "qwen-code",
  title: "Qwen Code",
  ruleFiles: {
    locations: ["QWEN.md", "AGENTS.md", ".qwen/QWEN.local.md"],
    userLocations: ["QWEN.md", "AGENTS.md"],
    searchRoot: "checkout",
    imports: markdownImports,
  },
  config,
  projectDirectoryVariable: "QWEN_PROJECT_DIR",
  matchesHookPayload: (payload) => "timestamp" in payload && "permission_mode" in payload,
  hookProtocol,
};
