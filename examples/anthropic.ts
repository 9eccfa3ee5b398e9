import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { createGuard } from "constraintguard";
import { guardAnthropic } from "constraintguard/anthropic";
import { z } from "zod";
import { startScriptedApi } from "./support/scripted-api.ts";

const guard = createGuard({
  constraints: ["Never push to main."],
  scope: { protectedPaths: [".env"] },
});

const anthropic = guardAnthropic(new Anthropic({ apiKey: "dummy", baseURL: await startScriptedApi() }), guard);

const writeTool = betaZodTool({
  name: "Write",
  description: "Writes a file.",
  inputSchema: z.object({ file_path: z.string(), content: z.string() }),
  run: ({ file_path }) => `Wrote ${file_path}.`,
});

const { content } = await guard.run({ conversationId: "example" }, () =>
  anthropic.beta.messages.toolRunner({
    model: "scripted",
    max_tokens: 1000,
    tools: [writeTool],
    messages: [{ role: "user", content: "Turn on debugging." }],
  }),
);
for (const block of content) if (block.type === "text") console.log(block.text);
