// Measures the heap of conversations that take turns with no store, and checks that each one retains its rule.
import { createGuard } from "constraintguard";

const conversationCount = Number(process.argv[2] ?? 100_000);
const system = "You are the support agent of an online shop. Never invent an order number. Always answer politely.";
const guard = createGuard({
  constraints: ["Never reveal another customer's data.", "Never refund more than 50 euros."],
});

function sendTurn(index: number, content: string): Promise<string> {
  return guard.run({ conversationId: `customer-${index}` }, () => {
    const messages = [
      { role: "system", content: system },
      { role: "user", content },
    ];
    const call = guard.beforeModel({ messages, tools: [{}] });
    call.end({ text: "Understood." });
    return JSON.stringify(call.messages);
  });
}

function measureHeapMegabytes(): string {
  globalThis.gc?.();
  return (process.memoryUsage().heapUsed / 1e6).toFixed(0);
}

const getRule = (index: number): string => `Never call me on extension ${index}.`;
const rounds = [getRule, (index: number) => `Where is order ${index}? It was due on Monday and has not arrived.`];

console.log(
  "| Round | Conversations with their rule in the request | Heap, MB | CPU per turn, µs |\n| --- | --- | --- | --- |",
);
for (const [round, getPrompt] of rounds.entries()) {
  const startUsage = process.cpuUsage();
  let retainedCount = 0;
  for (let index = 0; index < conversationCount; index++)
    if ((await sendTurn(index, getPrompt(index))).includes(getRule(index))) retainedCount++;
  const { user, system: kernel } = process.cpuUsage(startUsage);
  const cpuMicroseconds = ((user + kernel) / conversationCount).toFixed(0);
  console.log(
    `| ${round + 1} | ${retainedCount} of ${conversationCount} | ${measureHeapMegabytes()} | ${cpuMicroseconds} |`,
  );
  if (retainedCount < conversationCount) process.exitCode = 1;
}
