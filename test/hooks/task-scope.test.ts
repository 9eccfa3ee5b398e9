import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createHookDriver, getAdditionalContext, getDecision } from "./hook-driver.ts";

const CONTRACT_FILE = ".constraintguard/contract.json";
const CONTRACT = { taskId: "tax", allowedPaths: ["src/tax.ts"], protectedPaths: ["db/**"], generatedAt: 1 };

function createTaskDriver(contract: object = {}, policy: object = {}) {
  const driver = createHookDriver({ [CONTRACT_FILE]: { ...CONTRACT, ...contract }, "constraintguard.json": policy });
  /** Returns the decision for a write to `file`. If `refusal` is set, the call does not run and that is its result. */
  const writeFile = (file: string, { refusal = "", session_id = "one" } = {}) => {
    const call = { ...driver.createWriteCall(file), session_id };
    const decision = getDecision(driver.sendBeforeTool(call));
    if (!refusal && decision !== "deny") driver.sendAfterTool(call);
    driver.sendEvent("PostToolBatch", { session_id, tool_calls: [{ ...call, tool_response: refusal || "ok" }] });
    return decision;
  };
  const replaceContract = (fields: object) =>
    writeFileSync(join(driver.root, CONTRACT_FILE), JSON.stringify({ ...CONTRACT, ...fields }));
  return { ...driver, writeFile, replaceContract };
}

test("an approval holds for that file in every session of the task, and not for the next task", () => {
  const { writeFile, replaceContract } = createTaskDriver();
  expect(Array.from({ length: 5 }, () => writeFile("src/rate.ts"))).toEqual(["ask", ...Array(4).fill(undefined)]);
  expect(writeFile("src/rate.ts", { session_id: "two" })).toBeUndefined();
  expect(writeFile("src/fee.ts")).toBe("ask");
  replaceContract({ generatedAt: 2 });
  expect([writeFile("src/rate.ts"), writeFile("src/rate.ts")]).toEqual(["ask", undefined]);
});

test.each(["The user doesn't want to proceed with this tool use.", "Not today."])(
  "the refusal %j is no approval",
  (refusal) => {
    const { writeFile } = createTaskDriver();
    expect([writeFile("src/rate.ts", { refusal }), writeFile("src/rate.ts")]).toEqual(["ask", "ask"]);
  },
);

test.each([
  [{ "src/tax.ts": 'its path has "tax"' }, undefined, undefined],
  [{ "src/tax.ts": 'its path has "tax"' }, "ask", "ask"],
  [{ "src/tax.ts": "named" }, undefined, "ask"],
])("an inferred contract with the reasons %j and outside=%s decides %s", (reasons, outside, expectedDecision) => {
  const { writeFile } = createTaskDriver({ inferred: true, reasons }, { scope: { outside } });
  expect(writeFile("src/rate.ts")).toBe(expectedDecision);
});

test("/clear ends the boundary for its session only, until there is a new contract, and ends no protection", () => {
  const driver = createTaskDriver({}, { scope: { protectedPaths: [".env"] } });
  expect(driver.sendEvent("SessionStart", { source: "clear" }).systemMessage).toMatch(
    /^[^\n]*ended the scope contract "tax"[^\n]*$/,
  );
  expect(["src/rate.ts", "db/a.sql", ".env"].map((file) => driver.writeFile(file))).toEqual([
    undefined,
    "deny",
    "deny",
  ]);
  expect(getDecision(driver.sendBeforeTool(driver.createShellCall("cg scope init --files a.ts")))).toBe("ask");
  const pin = getAdditionalContext(driver.runCompaction());
  expect([pin.includes("src/tax.ts"), pin.includes("db/**")]).toEqual([false, true]);
  expect(driver.writeFile("src/rate.ts", { session_id: "two" })).toBe("ask");
  driver.replaceContract({ generatedAt: Date.now() + 1 });
  expect(driver.writeFile("src/fee.ts")).toBe("ask");
});

test("with no transcript, the journal has a plan's paths but not its text, and yields the drift", () => {
  const driver = createHookDriver();
  driver.sendPrompt("Implement the following plan:\n\nRound the walrus rate in src/tax.ts.");
  for (const call of [driver.createWriteCall("src/tax.ts"), driver.createWriteCall("src/rate.ts")]) {
    expect([driver.sendBeforeTool(call), driver.sendAfterTool(call)]).toEqual([{}, {}]);
  }
  driver.sendStop();
  expect(driver.collectFindings().filter(({ type }) => type === "drift")).toMatchObject([{ path: "src/rate.ts" }]);
  expect(readFileSync(driver.journal.file, "utf8")).not.toContain("walrus");
});
