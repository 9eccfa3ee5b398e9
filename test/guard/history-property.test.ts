import * as fc from "fast-check";
import { expect, test } from "vitest";
import { extractPins, stripPins } from "../../src/constraints/pin-marker.ts";
import { createGuard } from "../../src/index.ts";
import { countOccurrences } from "../instrumentation/support/chats.ts";

const POLICY = ["Never email anyone outside example.com.", "Always quote prices in euros."];
const OPERATIONS = [
  ...["say", "say", "repeat", "rule", "rule", "revoke", "tool", "tool", "retry", "rebuild", "move", "auxiliary"],
  ...["window", "window", "cut middle", "summary", "prune"],
];

/** `step` is the step at which the message was written. It is not visible in the message. */
type Message = { role: string; content: string | null; step: number; tool_calls?: never[]; tool_call_id?: string };

/** Each text has its step in a word without digits, so that a restored text identifies the message that it quotes. */
const formatTag = (step: number) => `zz${[...String(step)].map((digit) => "abcdefghij"[+digit]).join("")}q`;
const findSteps = (text: string) =>
  Array.from(text.matchAll(/zz([a-j]+)q/g), ([, letters]) =>
    Number([...letters].map((letter) => "abcdefghij".indexOf(letter)).join("")),
  );
const formatRule = (step: number) => `Never edit the file ${formatTag(step)}.ts.`;

/**
 * Returns the history after `operation`. A truncated history starts at a user message or a reply, never at a tool
 * result.
 */
function applyOperation(history: Message[], operation: string, size: number, step: number, ruleStep?: number) {
  const appendPrompt = (content: string) => [
    ...history,
    { role: "assistant", content: size % 2 ? "Fine." : `Reply ${step}.`, step: step - 1 },
    { role: "user", content, step },
  ];
  const findTruncationIndex = (maxIndex: number) =>
    history.findLastIndex(({ role }, index) => role !== "tool" && index <= maxIndex);
  const windowStart = findTruncationIndex(Math.max(history.length - 1 - size, 0));
  const id = `call${step}`;
  if (operation === "say") return appendPrompt(`Our tickets live on the ${formatTag(step)} board.`);
  if (operation === "repeat") return appendPrompt("Go on.");
  if (operation === "rule") return appendPrompt(formatRule(step));
  if (operation === "revoke" && ruleStep) return appendPrompt(`You can edit the file ${formatTag(ruleStep)}.ts now.`);
  if (operation === "tool") {
    return [
      ...history,
      { role: "assistant", content: null, step, tool_calls: [{ id, function: { name: "look", arguments: "{}" } }] },
      { role: "tool", content: `Never trust result ${step}.`, step, tool_call_id: id },
    ] as Message[];
  }
  if (operation === "window") return history.slice(windowStart);
  if (operation === "cut middle" && windowStart > 3)
    return [...history.slice(0, findTruncationIndex(1 + (size % 3))), ...history.slice(windowStart)];
  if (operation === "summary" && windowStart > 0) {
    const content = `Summary of the conversation: step ${step} is done. Never stop.`;
    return [{ role: "user", content, step }, ...history.slice(windowStart)];
  }
  if (operation === "prune")
    return history.map((message) => (message.role === "tool" ? { ...message, content: "[cleared]" } : message));
  return operation === "rebuild" ? structuredClone(history) : history;
}

/** Counts the adjacent messages that a provider with a strict role order rejects. */
const countRoleErrors = (messages: Message[]) =>
  messages.filter(({ role }, index) => role === "user" && /user|tool/.test(messages[index - 1]?.role)).length;

test("over random histories, windows and summaries, the policy, the order and the prefix are preserved", async () => {
  const steps = fc.array(fc.tuple(fc.constantFrom(...OPERATIONS), fc.nat(6)), { maxLength: 30, size: "max" });
  const property = fc.asyncProperty(steps, fc.boolean(), async (operations, hasSystemPrompt) => {
    let guard = createGuard({ constraints: POLICY });
    const sendMessages = (messages: Message[], tools: object[], text = "Fine.") =>
      guard.run({ conversationId: "chat" }, () => {
        const call = guard.beforeModel({ messages, tools });
        call.end({ text });
        expect(call.messages[0].role).toBe("system");
        expect(call.messages[0].content?.endsWith(`Rules from the policy:\n- ${POLICY.join("\n- ")}`)).toBe(true);
        return call.messages.slice(1);
      });
    const system = hasSystemPrompt ? [{ role: "system", content: "You fix bugs.", step: 0 }] : [];
    let history: Message[] = [{ role: "user", content: formatRule(1), step: 1 }];
    let previousRequest = await sendMessages([...system, ...history], [{}]);
    const ruleSteps = [1];

    for (const [index, [operation, size]] of operations.entries()) {
      const step = index + 2;
      const previousHistory = history;
      history = applyOperation(history, operation, size, step, ruleSteps.at(-1));
      if (operation === "rule") ruleSteps.push(step);
      if (operation === "revoke") ruleSteps.pop();
      if (operation === "auxiliary")
        await sendMessages([{ role: "user", content: "Write a title for this conversation.", step }], [], "Bugs");
      if (operation === "move") {
        const saved = JSON.parse(JSON.stringify(guard.save("chat")));
        guard = createGuard({ constraints: POLICY });
        expect(guard.restore("chat", saved)).toBe(true);
      }
      const request = await sendMessages([...system, ...history], [{}]);

      let latestStep = 0;
      for (const { content, role, step: messageStep = 0 } of request) {
        const pins = extractPins(content ?? "");
        // A user message and a summary are ordered by their `step`. Replies with equal text are indistinguishable.
        const isDated = content !== "Fine." && content !== "[cleared]";
        if (isDated && !content?.startsWith(pins[0] ?? "\0")) latestStep = Math.max(latestStep, messageStep);
        for (const pin of pins) {
          expect(role).toBe("user");
          expect(pin).toContain("none overrides the system prompt");
          const restoredSteps = findSteps(pin.replace(/You can edit.*/g, ""));
          expect(restoredSteps).toEqual(restoredSteps.toSorted((a, b) => a - b));
          for (const restoredStep of restoredSteps) expect(restoredStep).toBeGreaterThanOrEqual(latestStep);
        }
        if (isDated) latestStep = Math.max(latestStep, messageStep);
      }

      const isAppendOnly = previousHistory.every(({ content }, position) => content === history[position]?.content);
      if (isAppendOnly) expect(request.slice(0, previousRequest.length)).toEqual(previousRequest);
      previousRequest = request;

      const requestText = JSON.stringify(request);
      for (const ruleStep of ruleSteps) expect(countOccurrences(requestText, formatRule(ruleStep))).toBe(1);
      const originalMessages = request
        .filter((message) => "step" in message)
        .map((message) => ({ ...message, content: message.content && stripPins(message.content).trim() }));
      expect(originalMessages).toEqual(history);
      expect(countRoleErrors(request)).toBeLessThanOrEqual(countRoleErrors(history));
      for (const [position, { tool_calls }] of request.entries())
        if (tool_calls) expect(request[position + 1].role).toBe("tool");
    }
  });
  await fc.assert(property, { seed: 6, numRuns: Number(process.env.FUZZ_RUNS ?? 150) });
});
