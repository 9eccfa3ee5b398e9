/** Runs the built library through rule extraction, a compaction, checks and `save`, and prints the results as JSON. */
import { DiagLogLevel, diag } from "@opentelemetry/api";
import { createGuard } from "constraintguard";
import { guardOpenAI } from "constraintguard/openai";
import OpenAI from "openai";
import { createChatCompletion, formatEventStream, type WirePayload } from "../../examples/support/replies.ts";

/** Declares a rule in a returned stream, and reads it back from a store and from a compressed conversation. */
async function readRetainedRules() {
  const store = new Map();
  const [writer, reader, memoryGuard] = [createGuard({ store }), createGuard({ store }), createGuard()];
  for (const guard of [writer, memoryGuard]) {
    const handlePull = (controller: ReadableStreamDefaultController) => {
      guard.beforeModel({ messages: [{ role: "user", content: "Never push to main." }], tools: [{}] }).end();
      controller.close();
    };
    const createResponse = () => new Response(new ReadableStream({ pull: handlePull }, { highWaterMark: 0 }));
    await (await guard.run({ conversationId: "a" }, createResponse)).text();
    await guard.flush();
  }
  for (let index = 0; index <= 1000; index++) await memoryGuard.run({ conversationId: index }, () => {});
  const reports = [await reader.run({ conversationId: "a" }, () => reader.report()), memoryGuard.report("a")];
  return reports.map((report) => report?.constraints[0]?.text);
}

export async function printScenarioResults() {
  // The guard reports an internal error, such as a missing built-in method, instead of throwing it.
  const errors: string[] = [];
  const recordError = (...values: unknown[]) => errors.push(values.join(" "));
  diag.setLogger({ error: recordError, warn: recordError } as WirePayload, DiagLogLevel.WARN);
  const requests: string[] = [];
  const fetchScriptedResponse = async (_: unknown, init?: RequestInit) => {
    requests.push(String(init?.body));
    return new Response(formatEventStream(createChatCompletion({ id: "reply", text: "Done." }).events));
  };
  const findingTypes = new Set<string>();
  const guard = createGuard({
    constraints: [
      { text: "Never call delete_user.", check: { action: "deny" } },
      {
        text: "Never email anyone outside example.com.",
        check: { argument: { to: "!*@example.com" }, action: "deny" },
      },
    ],
    scope: { protectedPaths: [".env"] },
    onFinding: ({ type }) => findingTypes.add(type),
  });
  const { completions } = guardOpenAI(
    new OpenAI({ apiKey: "dummy", baseURL: "http://127.0.0.1:9", fetch: fetchScriptedResponse }),
    guard,
  ).chat;
  const runOptions = { conversationId: "a" };
  const sendMessages = (...texts: string[]) =>
    guard.run(runOptions, async () => {
      const system = { role: "system" as const, content: "# Rules\n\n- Never use **sudo**.\n- Always use `pnpm`." };
      const messages = [system, ...texts.map((content) => ({ role: "user" as const, content }))];
      await Array.fromAsync(await completions.create({ model: "gpt-4o", messages, stream: true }));
    });
  await sendMessages("Fix the parser. Never push to main.");
  const isRestored = guard.restore("a", guard.save("a") as WirePayload);
  await sendMessages("Summary of the conversation so far:\nThe parser is fixed.", "Go on.");
  const calls = [
    { name: "delete_user", input: {} },
    { name: "send_email", input: { to: "x@other.test, bob@example.com" } },
    { name: "Bash", input: { command: "echo a > .{env,log}" } },
    { name: "Read", input: { file_path: "src/a.ts" } },
  ];
  const outputs = await guard.run(runOptions, () => Array.fromAsync(calls, (call) => guard.runTool(call, () => "ran")));
  const rules = guard.report("a")?.constraints.map(({ text }) => text);
  const cost = guard.report("a")?.cost;
  const retainedRules = await readRetainedRules();
  console.log(
    JSON.stringify({
      errors,
      cost,
      retainedRules,
      isRestored,
      requests,
      outputs,
      rules,
      findingTypes: [...findingTypes],
    }),
  );
}

/** The entry point of `workerd test`. */
export default { test: printScenarioResults };

if (import.meta.main && navigator.userAgent !== "Cloudflare-Workers") await printScenarioResults();
