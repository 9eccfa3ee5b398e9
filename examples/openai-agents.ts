import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from "@openai/agents";
import { createGuard } from "constraintguard";
import { guardRunner } from "constraintguard/openai-agents";
import { z } from "zod";
import { startScriptedApi } from "./support/scripted-api.ts";

// By default the SDK uploads its own traces to OpenAI.
setTracingDisabled(true);

const guard = createGuard({
  constraints: ["Never push to main."],
  scope: { protectedPaths: [".env"] },
});

const modelProvider = new OpenAIProvider({ apiKey: "dummy", baseURL: await startScriptedApi() });
const runner = guardRunner(new Runner({ modelProvider }), guard);

const writeTool = tool({
  name: "Write",
  description: "Writes a file.",
  parameters: z.object({ file_path: z.string(), content: z.string() }),
  execute: ({ file_path }) => `Wrote ${file_path}.`,
});
const agent = new Agent({ name: "worker", model: "scripted", tools: [writeTool] });

const result = await guard.run({ conversationId: "example" }, () => runner.run(agent, "Turn on debugging."));
console.log(result.finalOutput);
