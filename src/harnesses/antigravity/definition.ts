import type { HarnessDefinition } from "../harness.ts";

export const antigravity: HarnessDefinition<"antigravity"> = {
  name: "antigravity",
  title: "Antigravity",
  ruleFiles: { locations: ["AGENTS.md", "GEMINI.md", ".agents/rules/", ".agent/rules/"] },
};
