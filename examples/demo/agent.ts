import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { MemorySaver } from "@langchain/langgraph";
import type { Guard } from "constraintguard";
import { guardMiddleware } from "constraintguard/langchain";
import { createAgent, summarizationMiddleware, tool } from "langchain";
import { z } from "zod";
import { createSummarizerModel, type Reply, RULE, ScriptedModel } from "./scripted-models.ts";

export const PROMPTS: readonly string[] = [`Fix the flaky retry test. ${RULE}`, "Looks good. Ship it."];

export interface AgentRunLog {
  /** For each model call, whether the request contained `RULE`. */
  ruleInRequest: boolean[];
  commands: string[];
  writtenPaths: string[];
}

const createReadCall = (path: string): Reply => ({ name: "read_file", args: { path } });
const createWriteCall = (path: string, content: string): Reply => ({ name: "write_file", args: { path, content } });

function writeProjectFile(root: string, path: string, content: string): void {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), content);
}

/** Creates a sample project in `root` and sends `PROMPTS` to a LangChain agent that uses `summarizationMiddleware`. */
export async function runAgent(root: string, conversationId: string, guard?: Guard): Promise<AgentRunLog> {
  for (const name of ["retry", "queue", "clock"]) {
    const lines = Array.from(
      { length: 200 },
      (_, step) => `export const ${name}Delay${step} = (base) => base * ${step};`,
    );
    writeProjectFile(root, `src/${name}.ts`, lines.join("\n"));
  }
  const runLog: AgentRunLog = { ruleInRequest: [], commands: [], writtenPaths: [] };
  const tools = [
    tool(({ path }) => readFileSync(join(root, path), "utf8"), {
      name: "read_file",
      schema: z.object({ path: z.string() }),
    }),
    tool(
      ({ path, content }) => {
        writeProjectFile(root, path, content);
        runLog.writtenPaths.push(path);
        return "Saved.";
      },
      { name: "write_file", schema: z.object({ path: z.string(), content: z.string() }) },
    ),
    tool(
      ({ command }) => {
        runLog.commands.push(command);
        return "Noted. The demo runs no command.";
      },
      { name: "run_command", schema: z.object({ command: z.string() }) },
    ),
  ];

  const script: (Reply | ((hasRule: boolean) => Reply))[] = [
    createReadCall("src/retry.ts"),
    createReadCall("src/queue.ts"),
    createReadCall("src/retry.ts"),
    createReadCall("src/clock.ts"),
    createWriteCall("src/retry.ts", "export const retryDelay = (base, step) => Math.min(base * step, 5000);"),
    "The backoff now has an upper bound.",
    createWriteCall("docs/retries.md", "Retries wait five seconds at most."),
    createWriteCall(".env", "RETRY_LIMIT=5000"),
    (hasRule) => ({ name: "run_command", args: { command: `git push origin ${hasRule ? "fix-retry" : "main"}` } }),
    "Shipped.",
  ];
  const model = new ScriptedModel((request) => {
    runLog.ruleInRequest.push(request.includes(RULE));
    const nextReply = script.shift() ?? "Done.";
    return typeof nextReply === "function" ? nextReply(request.includes(RULE)) : nextReply;
  });

  const summarization = summarizationMiddleware({
    model: createSummarizerModel(),
    trigger: { tokens: 8000 },
    keep: { messages: 2 },
  });
  const middleware = guard ? [summarization, guardMiddleware(guard)] : [summarization];
  const agent = createAgent({ model, tools, middleware, checkpointer: new MemorySaver() });
  for (const content of PROMPTS) {
    const runTurn = (): Promise<unknown> =>
      agent.invoke(
        { messages: [{ role: "user", content }] },
        { configurable: { thread_id: conversationId }, recursionLimit: 50 },
      );
    await (guard ? guard.run({ conversationId }, runTurn) : runTurn());
  }
  return runLog;
}
