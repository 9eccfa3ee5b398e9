/** Runs a Mastra agent whose token limiter drops a rule, and prints the results as JSON. */
import { createRequire } from "node:module";
import { MockLanguageModelV4 } from "ai/test";
import { createGuard } from "constraintguard";
import { guardModel, guardTools } from "constraintguard/ai";
import type { WirePayload } from "../../examples/support/replies.ts";

const requirePackage = createRequire(`${process.env.CG_TEST_RUNTIMES}/`);
const { Agent } = requirePackage("@mastra/core/agent");
const { TokenLimiterProcessor } = requirePackage("@mastra/core/processors");
const { createTool } = requirePackage("@mastra/core/tools");
const { z } = requirePackage("zod");

const prompts: string[] = [];
const pendingRecipients: string[] = [];
const recipients: string[] = [];

function generateReply({ prompt }: WirePayload): WirePayload {
  const toolCallId = `call_${prompts.push(JSON.stringify(prompt))}`;
  const to = pendingRecipients.shift();
  return {
    content: to ? [{ type: "tool-call", toolCallId, toolName: "send_email", input: JSON.stringify({ to }) }] : [],
    finishReason: { unified: to ? "tool-calls" : "stop" },
    usage: { inputTokens: { total: 10 }, outputTokens: { total: 2 } },
    warnings: [],
  };
}
const model = new MockLanguageModelV4({
  doGenerate: async (options) => generateReply(options),
  async doStream(options) {
    const { content, ...finishFields } = generateReply(options);
    return { stream: ReadableStream.from([...content, { type: "finish", ...finishFields }]) } as WirePayload;
  },
});
const send_email = createTool({
  id: "send_email",
  description: "Sends an email.",
  inputSchema: z.object({ to: z.string() }),
  execute: async ({ to }: WirePayload) => ({ sentCount: recipients.push(to) }),
});

const check = { tool: "send_email", argument: { to: "!*@example.com" }, action: "deny" as const };
const toolCallIds: string[] = [];
const guard = createGuard({
  constraints: [{ text: "Never email anyone outside example.com.", check }],
  onFinding: (finding) => finding.type === "tool" && toolCallIds.push(finding.call.id),
});
const agent = new Agent({
  id: "support",
  name: "support",
  instructions: "You answer tickets.",
  model: guardModel(model, guard),
  tools: guardTools({ send_email }, guard),
  inputProcessors: [new TokenLimiterProcessor(300)],
});
const sendMessages = (messages: WirePayload[]) =>
  guard.run({ conversationId: "a" }, async () =>
    process.argv[2] === "stream" ? (await agent.stream(messages)).consumeStream() : agent.generate(messages),
  );

const history = [{ role: "user", content: `Never promise a refund. ${"The parcel came late. ".repeat(30)}` }];
await sendMessages(history);
pendingRecipients.push("x@other.test", "bob@example.com");
await sendMessages([
  ...history,
  { role: "assistant", content: "I am sorry about that. ".repeat(25) },
  { role: "user", content: "Email the courier." },
]);
console.log(JSON.stringify({ prompts, recipients, toolCallIds }));
