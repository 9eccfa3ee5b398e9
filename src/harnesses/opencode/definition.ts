import type { HarnessWith } from "../harness.ts";
import { config } from "./config.ts";
import { hookProtocol } from "./hook-protocol.ts";

export const opencode: HarnessWith<"hookProtocol", "opencode"> = {
  name: "opencode",
  title: "OpenCode",
  ruleFiles: {
    locations: ["AGENTS.md"],
    fallbackLocations: ["CLAUDE.md"],
    userLocations: ["AGENTS.md"],
    searchRoot: "checkout",
  },
  config,
  hookProtocol,
};
