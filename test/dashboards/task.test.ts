import { expect, test } from "vitest";
import { describeFinding } from "../../src/telemetry/spans.ts";
import { createScope, createSessionDriver } from "../engine/session-driver.ts";

test("a drift span names its task only with content on, because the id derives from the task's text", () => {
  const driver = createSessionDriver({
    scope: createScope({ contract: { taskId: "fix-login", protectedPaths: [".env"] } }),
  });
  driver.runCommand("echo A=1 > .env");
  const [finding] = driver.collectFindings("drift");
  const getTask = (content: boolean) =>
    describeFinding(finding, { harness: "codex", content, ruleText: true }).attributes["constraintguard.scope.task"];
  expect([getTask(true), getTask(false)]).toEqual(["fix-login", undefined]);
});
