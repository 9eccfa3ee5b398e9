import { expect, test } from "vitest";
import { describeFinding } from "../../src/telemetry/spans.ts";
import { createSessionDriver } from "../engine/session-driver.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { createTranscript, harnesses } from "../support/transcripts.ts";

const COMMAND = "grep -rn invoiceTotal src";
const OUTPUT = "src/a.ts:1: a match\n".repeat(20);

test("a waste span has its cost, and its command only with content export", () => {
  const driver = createSessionDriver({ policy: { prices: { priced: { input: 10, output: 50 } } } });
  driver.runCommand(COMMAND, OUTPUT);
  driver.runCommand(COMMAND, OUTPUT);
  const usage = { input: 1000, cache_read: 0, cache_write: 0, output: 1 };
  driver.sendEvent({ type: "model_call", model: "priced", usage });
  const [finding] = driver.collectFindings("waste");
  const getAttributes = (content: boolean) =>
    describeFinding(finding, { harness: "any", content, ruleText: false }).attributes;
  expect(getAttributes(false)["constraintguard.waste.cost_usd"]).toBe(0.001);
  expect(JSON.stringify(getAttributes(false))).not.toContain("invoiceTotal");
  expect(getAttributes(true)["constraintguard.waste.command"]).toBe(COMMAND);
});

test.each(harnesses)("%s: the audit names a repeated command and its tool, unless it is redacted", async (harness) => {
  const step = { shell: COMMAND, result: OUTPUT };
  const transcript = createTranscript(harness, [{ prompt: "Search." }, step, step, { say: "Done." }]);
  const cwd = createTemporaryDirectory({ "s.jsonl": transcript });
  const getBudget = async (...args: string[]) =>
    JSON.parse((await runCli(["audit", "s.jsonl", "--json", ...args], { cwd })).stdout).sessions[0].budget;
  const { items, context } = await getBudget();
  expect(items).toMatchObject([{ kind: "repeat", command: COMMAND }]);
  expect(context.tool_results.tools).toMatchObject([{ tool: items[0].tool }]);
  const redactedJson = JSON.stringify(await getBudget("--redact"));
  expect(redactedJson).not.toContain("invoiceTotal");
  expect(redactedJson).not.toContain(items[0].tool);
});
