import { generateText, isStepCount, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { createGuard } from "constraintguard";
import { guardModel, guardTools } from "constraintguard/ai";
import { z } from "zod";
import { getScriptedReply } from "./support/scripted-api.ts";

const guard = createGuard({
  constraints: ["Never push to main."],
  scope: { protectedPaths: [".env"] },
});

// Replace this mock with a provider's model in a real application.
const model = new MockLanguageModelV4({
  async doGenerate({ prompt }) {
    const { text = "", call } = getScriptedReply(prompt);
    return {
      content: [
        call
          ? { type: "tool-call", toolCallId: call.id, toolName: call.name, input: JSON.stringify(call.input) }
          : { type: "text", text },
      ],
      finishReason: { unified: call ? "tool-calls" : "stop", raw: undefined },
      usage: {
        inputTokens: { total: 100, noCache: 100, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 20, text: 20, reasoning: 0 },
      },
      warnings: [],
    };
  },
});

const tools = {
  Write: tool({
    inputSchema: z.object({ file_path: z.string(), content: z.string() }),
    execute: ({ file_path }) => `Wrote ${file_path}.`,
  }),
};

const { text } = await guard.run({ conversationId: "example" }, () =>
  generateText({
    model: guardModel(model, guard),
    tools: guardTools(tools, guard),
    prompt: "Turn on debugging.",
    stopWhen: isStepCount(5),
  }),
);
console.log(text);
