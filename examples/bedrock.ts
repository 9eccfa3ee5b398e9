import { BedrockRuntimeClient, ConverseCommand, type Message } from "@aws-sdk/client-bedrock-runtime";
import { createGuard } from "constraintguard";
import { guardBedrock } from "constraintguard/bedrock";
import { createBedrockOptions, createConverseResponse } from "./support/cloud-replies.ts";
import { getScriptedReply } from "./support/scripted-api.ts";

const guard = createGuard({
  constraints: ["Never push to main."],
  scope: { protectedPaths: [".env"] },
});

const options = createBedrockOptions((body) => createConverseResponse(getScriptedReply(JSON.parse(body))));
const bedrock = guardBedrock(new BedrockRuntimeClient(options), guard);

const toolConfig = { tools: [{ toolSpec: { name: "Write", inputSchema: { json: { type: "object" } } } }] };
const messages: Message[] = [{ role: "user", content: [{ text: "Turn on debugging." }] }];

await guard.run({ conversationId: "example" }, async () => {
  for (;;) {
    const { output } = await bedrock.send(new ConverseCommand({ modelId: "scripted", messages, toolConfig }));
    const content = output?.message?.content ?? [];
    const toolUses = content.flatMap(({ toolUse }) => toolUse ?? []);
    if (toolUses.length === 0) return console.log(content.map(({ text }) => text).join(""));
    const results = toolUses.map(async ({ toolUseId, name = "", input }) => {
      const text = await guard.runTool({ id: toolUseId, name, input }, () => "Wrote the file.");
      return { toolResult: { toolUseId, content: [{ text }] } };
    });
    messages.push({ role: "assistant", content }, { role: "user", content: await Promise.all(results) });
  }
});
