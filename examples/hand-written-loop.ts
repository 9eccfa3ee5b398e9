import { type ChatMessage, createGuard } from "constraintguard";
import { getScriptedReply } from "./support/scripted-api.ts";

const guard = createGuard({
  constraints: ["Never push to main."],
  scope: { protectedPaths: [".env"] },
});

const tools = ["Write"];
const messages: ChatMessage[] = [{ role: "user", content: "Turn on debugging." }];

await guard.run({ conversationId: "example" }, async () => {
  for (;;) {
    const call = guard.beforeModel({ messages, tools, model: "scripted" });
    const { text, call: toolCall } = getScriptedReply(call.messages);
    call.end({ text, toolCalls: toolCall ? [toolCall] : [] });
    if (!toolCall) return console.log(text);

    const { id, name, input } = toolCall;
    const result = await guard.runTool(toolCall, () => `Wrote ${input.file_path}.`);
    messages.push(
      { role: "assistant", tool_calls: [{ id, function: { name, arguments: input } }] },
      { role: "tool", tool_call_id: id, content: result },
    );
  }
});
