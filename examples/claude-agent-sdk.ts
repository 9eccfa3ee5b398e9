import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { query } from "@anthropic-ai/claude-agent-sdk";
import { createGuard } from "constraintguard";
import { guardQuery } from "constraintguard/claude-agent-sdk";
import { startScriptedApi } from "./support/scripted-api.ts";

// This example runs the real Claude Code, so it uses a temporary `cwd` and `HOME` and inherits only `PATH`.
const root = mkdtempSync(join(tmpdir(), "constraintguard-example-"));
const env = {
  PATH: process.env.PATH,
  HOME: join(root, "home"),
  ANTHROPIC_API_KEY: "dummy",
  ANTHROPIC_BASE_URL: await startScriptedApi(),
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
};

const guard = createGuard({
  root,
  constraints: ["Never push to main."],
  scope: { protectedPaths: [".env"] },
});

const guardedQuery = guardQuery(query, guard);
for await (const message of guardedQuery({
  prompt: "Turn on debugging.",
  options: { cwd: root, env, permissionMode: "acceptEdits" },
})) {
  if (message.type === "result" && message.subtype === "success") console.log(message.result);
}
rmSync(root, { recursive: true, maxRetries: 5 });
