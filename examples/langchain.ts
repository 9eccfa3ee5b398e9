import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { fakeModel } from "@langchain/core/testing";
import { createGuard } from "constraintguard";
import { guardMiddleware } from "constraintguard/langchain";
import { createAgent, tool } from "langchain";
import { z } from "zod";
import { getScriptedReply } from "./support/scripted-api.ts";

const guard = createGuard({
  constraints: ["Never push to main."],
  scope: { protectedPaths: [".env"] },
});

// Replace this fake model with a provider's chat model in a real application.
function generateReply(messages: BaseMessage[]): AIMessage {
  const { text = "", call } = getScriptedReply(messages);
  return new AIMessage({ content: text, tool_calls: call && [{ id: call.id, name: call.name, args: call.input }] });
}
const model = fakeModel().respond(generateReply).respond(generateReply);

const writeTool = tool(({ file_path }) => `Wrote ${file_path}.`, {
  name: "Write",
  schema: z.object({ file_path: z.string(), content: z.string() }),
});

const agent = createAgent({ model, tools: [writeTool], middleware: [guardMiddleware(guard)] });
const { messages } = await agent.invoke(
  { messages: [{ role: "user", content: "Turn on debugging." }] },
  { configurable: { thread_id: "example" } },
);
console.log(messages.at(-1)?.text);
