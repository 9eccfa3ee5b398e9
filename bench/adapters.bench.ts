// Measures the CPU time that the guard adds to a model call, beside three peer instrumentations in the same process,
// and the guard's heap use. CG_BENCH_QUICK=chat, long, window, tools, prompts or adapters runs only that table, without
// the two slow peers. ROUNDS sets the number of rounds.
import { metrics, trace } from "@opentelemetry/api";
import { createGuard, type Guard } from "constraintguard";
import { ConstraintGuardInstrumentation } from "constraintguard/instrumentation";
import { guardOpenAI } from "constraintguard/openai";
import * as openai from "openai";
import { compareVariants, type Variant } from "./adapters/compare.ts";
import { runInLockstep } from "./adapters/lockstep.ts";
import {
  createChatWorkload,
  createSystemPromptWorkload,
  type Hooks,
  toolWorkload,
  type Workload,
} from "./adapters/openai-loops.ts";
import { capturePatch, createPeerPatches } from "./adapters/peers.ts";
import { createPromptTemplate, PROMPT_LAYOUTS } from "./adapters/system-prompts.ts";
import { batchProcessor, exitWithError } from "./adapters/telemetry.ts";
import { CALLS, createTexts, RULES, texts } from "./adapters/workload.ts";
import { computeMedian } from "./measure.ts";

const QUICK = process.env.CG_BENCH_QUICK;
const ROUNDS = Number(process.env.ROUNDS ?? 15);
const WARM_UP_ROUNDS = 5;
const WARM_UP_MS = 2500;

const options = {
  constraints: RULES,
  budget: { max_tokens: 500_000, max_files: 500 },
  contract: { allowedPaths: ["src/**"], protectedPaths: [".env", "migrations/**"] },
};
const runInConversation = <T>(guard: Guard, callback: () => T) => guard.run({ conversationId: "bench" }, callback);

/** Wraps `runLoop` so that the benchmark exits if `guard` did not record every model call and tool call. */
const requireAllCalls = (guard: Guard, toolCallCount: number, runLoop: () => Promise<unknown>) => async () => {
  await runLoop();
  const report = guard.report("bench");
  if (report?.model_calls !== CALLS || report.tool_calls !== toolCallCount)
    exitWithError("The guard did not see every call.");
  guard.end("bench");
};

/** Returns a variant with a guard of its own, whose `guard.run` covers each turn, the whole loop or nothing. */
function createGuardVariant(workload: Workload, runScope: "turn" | "loop" | "none", checksTools = false): Variant {
  const guard = createGuard(options);
  const hooks: Hooks = { wrapClient: (client) => guardOpenAI(client, guard) };
  if (runScope === "turn") hooks.wrapTurn = (callback) => runInConversation(guard, callback);
  if (checksTools) hooks.wrapToolCall = (callback, call) => guard.runTool(call, callback);
  return () => {
    const runLoop = workload(hooks);
    if (runScope === "none") return runLoop;
    const toolCallCount = workload === toolWorkload ? CALLS - 1 : 0;
    return requireAllCalls(
      guard,
      toolCallCount,
      runScope === "loop" ? () => runInConversation(guard, runLoop) : runLoop,
    );
  };
}

const [lightPeer, ...heavyPeers] = createPeerPatches(trace.getTracerProvider(), metrics.getMeterProvider());
const instrumentation = new ConstraintGuardInstrumentation({ ...options, readProject: false });
const instrumentClient = capturePatch(() => instrumentation.instrumentModule("openai", openai));
const tracer = trace.getTracer("bench");
const runInEmptySpan = <T>(callback: () => T) =>
  tracer.startActiveSpan("empty", (span) => Promise.resolve(callback()).finally(() => span.end()));

const TABLES = {
  chat: ["a short request from the user after each reply", createChatWorkload({})],
  long: ["1,650 characters of prose from the user after each reply", createChatWorkload({ hasLongMessages: true })],
  window: ["short requests in a window of 21 messages that has lost a rule", createChatWorkload({ windowSize: 21 })],
  tools: ["a tool call after each reply", toolWorkload],
} as const;

console.log(
  `${CALLS} calls growing to 660,000 characters; 10 rules, a budget and a contract. CPU µs a call, ${ROUNDS} rounds.`,
);
for (const [key, [title, workload]] of Object.entries(TABLES)) {
  if (QUICK && QUICK !== key) continue;
  const isToolLoop = workload === toolWorkload;
  const bare = { "Bare client": () => workload({}) };
  const variants: Record<string, Variant> = {
    ...bare,
    ...(isToolLoop
      ? { "ConstraintGuard, one run, with runTool": createGuardVariant(workload, "loop", true) }
      : { "ConstraintGuard, a run for each turn": createGuardVariant(workload, "turn") }),
    "ConstraintGuard, one run": createGuardVariant(workload, "loop"),
    "ConstraintGuard, no run": createGuardVariant(workload, "none"),
    "ConstraintGuard, zero-code": () => workload({ wrapClient: instrumentClient }),
    "Two empty spans": () =>
      workload({ wrapModelCall: runInEmptySpan, [isToolLoop ? "wrapToolCall" : "wrapTurn"]: runInEmptySpan }),
    [lightPeer.name]: () => workload(lightPeer),
  };
  const rows = await compareVariants(variants, ROUNDS, WARM_UP_ROUNDS);
  const peerTime = rows.at(-1)?.added ?? 0;
  // The slow peers run separately and for fewer rounds, so that collecting their garbage is not charged to other
  // variants.
  for (const peer of QUICK ? [] : heavyPeers)
    rows.push((await compareVariants({ ...bare, [peer.name]: () => workload(peer) }, 3, 1))[1]);
  console.log(
    `\n| OpenAI Chat Completions, ${title} | Total | Added | Added, with GC pauses | Spans | Against the lightest peer |\n| --- | --- | --- | --- | --- | --- |`,
  );
  for (const { name, total, added, addedMean, spans } of rows)
    console.log(
      `| ${name} | ${total.toFixed(0)} | ${added.toFixed(0)} | ${addedMean.toFixed(0)} | ${spans} | ${(added / peerTime).toFixed(2)} |`,
    );
}

if (!QUICK || QUICK === "prompts") {
  console.log(
    "\n| A system prompt with a changing line | Characters | Turns of a conversation | Added, constant | Added, changing | Ratio |\n| --- | --- | --- | --- | --- | --- |",
  );
  for (const layout of PROMPT_LAYOUTS) {
    for (const length of [4000, 40_000]) {
      for (const turnCount of [20, 1]) {
        const formatPrompt = createPromptTemplate(layout, length);
        // The last line keeps the two prompts from sharing a cache entry.
        const constantPrompt = `${formatPrompt()}\n\nBe brief.`;
        const changing = createSystemPromptWorkload(formatPrompt, turnCount);
        const constant = createSystemPromptWorkload(() => constantPrompt, turnCount);
        const variants = {
          bare: () => constant({}),
          constant: createGuardVariant(constant, "none"),
          changingBare: () => changing({}),
          changing: createGuardVariant(changing, "none"),
        };
        const times = (await compareVariants(variants, ROUNDS / 3, 2)).map(({ added }) => added);
        const [constantTime, changingTime] = [times[1], times[3] - times[2]];
        const figures = [constantTime.toFixed(0), changingTime.toFixed(0), (changingTime / constantTime).toFixed(1)];
        console.log(`| ${[layout, length, turnCount, ...figures].join(" | ")} |`);
      }
    }
  }
}

if (QUICK && QUICK !== "adapters") process.exit();

// It would otherwise record the calls of the unguarded loops.
instrumentation.disable();
const { otherLoops } = await import("./adapters/other-loops.ts");
console.log(
  "\n| Adapter, a tool call after each reply | Without the guard | Added, median of the calls |\n| --- | --- | --- |",
);
for (const [name, runLoop] of Object.entries(otherLoops)) {
  const guard = createGuard(options);
  const runGuardedLoop = requireAllCalls(guard, CALLS - 1, () => runInConversation(guard, () => runLoop(guard)));
  const deadline = performance.now() + WARM_UP_MS;
  let [bare, guardedTimes]: number[][] = [];
  // Only the last round is reported; earlier rounds warm up the JIT. A slow SDK runs a single round.
  do {
    Object.assign(texts, createTexts());
    [bare, guardedTimes] = await runInLockstep([() => runLoop(), runGuardedLoop]);
  } while (performance.now() < deadline);
  const added = guardedTimes.map((time, call) => time - bare[call]);
  console.log(`| ${name} | ${computeMedian(bare)} | ${computeMedian(added)} |`);
}
if (QUICK) process.exit();

console.log("\n| Conversations through one guard | Heap, MB |\n| --- | --- |");
const service = createGuard(options);
for (let count = 1; count <= 10_000; count++) {
  const messages = [{ role: "user", content: `Look at invoice ${count}. Never refund more than ${count} euros.` }];
  await service.run({ conversationId: `customer ${count}` }, async () => {
    service.beforeModel({ messages }).end({ text: "Reading it." });
    await service.runTool({ name: "read_file", input: { path: `src/${count}.ts` } }, () => `${count}`.repeat(500));
  });
  if (count % 2000 !== 0) continue;
  await batchProcessor.forceFlush();
  globalThis.gc?.();
  console.log(`| ${count} | ${(process.memoryUsage().heapUsed / 2 ** 20).toFixed(1)} |`);
}
process.exit();
