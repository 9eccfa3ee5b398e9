import { expect, test } from "vitest";
import { createScope, createSessionDriver } from "./session-driver.ts";

const contract = { taskId: "fix", allowedPaths: ["src/**"], protectedPaths: [".env"] };
const policy = {
  constraints: [
    { id: "no-force", text: "Never force-push.", check: { command: "git push --force", action: "deny" as const } },
  ],
};

test("a denied write is reported once, as blocked, and adds no drift points", () => {
  const driver = createSessionDriver({ scope: createScope({ contract }) });
  expect(driver.runCommand("echo A=1 > .env")).toMatchObject({
    decision: "deny",
    message: expect.stringContaining(".env"),
  });
  expect(driver.collectFindings("drift")).toMatchObject([
    { path: ".env", zone: "protected", blocked: true, points: 0 },
  ]);
  expect(driver.collectFindings("tool")).toMatchObject([{ outcome: "blocked" }]);
  expect(driver.session.createReport().budget.total_tokens).toBe(0);
});

test("a write outside the scope adds drift points only if it may have executed", () => {
  const driver = createSessionDriver({ scope: createScope({ contract }) });
  expect(driver.writeFile("src/a.ts")).toMatchObject({ decision: "allow", message: undefined });
  expect(driver.writeFile("docs/refused.md", "blocked").decision).toBe("ask");
  driver.writeFile("docs/no-match.md", "failed");
  driver.writeFile("docs/approved.md");
  driver.runCommand("echo x > docs/half.md && false", "exit 1", "failed");
  expect(driver.collectFindings("drift").map(({ path, points, blocked }) => [path, points, blocked])).toEqual([
    ["docs/refused.md", 0, true],
    ["docs/approved.md", 5, false],
    ["docs/half.md", 5, false],
  ]);
});

test("with canAsk false, ask is downgraded to record with a reminder", () => {
  const driver = createSessionDriver({ scope: createScope({ contract }), canAsk: false });
  expect(driver.writeFile("docs/a.md")).toMatchObject({
    decision: "record",
    message: expect.stringContaining("docs/a.md"),
  });
  expect(driver.writeFile(".env").decision).toBe("deny");
});

test("observe mode blocks no call and returns no message", () => {
  const driver = createSessionDriver({ scope: createScope({ contract }), policy, mode: "observe" });
  expect(driver.writeFile(".env")).toMatchObject({ decision: "record", message: undefined });
  expect(driver.runCommand("git push -f")).toMatchObject({ decision: "record", message: undefined });
  expect(driver.session.createReport().scope).toMatchObject({ drift_score: 40, over_threshold: true });
  expect(driver.notices).toEqual([expect.stringContaining(".env")]);
});

test("a deny check blocks the call and includes the rule text in the message", () => {
  const driver = createSessionDriver({ policy });
  expect(driver.session.isEnforcing).toBe(true);
  expect(driver.runCommand("git push --force origin x")).toMatchObject({
    decision: "deny",
    message: expect.stringContaining("Never force-push."),
  });
  expect(driver.runCommand('echo "git push --force"').decision).toBe("allow");
  expect(driver.collectFindings("violation")).toMatchObject([{ rule: { id: "no-force" }, blocked: true }]);
});

test("a change detected after a call is marked as suspected, unless it is protected", () => {
  const driver = createSessionDriver({ scope: createScope({ contract }) });
  driver.sendEvent({ type: "files_changed", paths: ["/work/app/.env", "/work/app/docs/a.md"] });
  expect(driver.collectFindings("drift").map(({ points, suspected }) => [points, suspected])).toEqual([
    [40, false],
    [5, true],
  ]);
});

test("the contract is pinned after a compaction, once", () => {
  const driver = createSessionDriver({ scope: createScope({ contract }) });
  expect(driver.deliverPin()).toBeUndefined();
  driver.compactContext("Nothing.");
  expect(driver.deliverPin()?.text).toContain("src/**");
  expect(driver.deliverPin()).toBeUndefined();
});

test("replay mode ignores a contract generated after the event time", () => {
  const driver = createSessionDriver({
    scope: createScope({ contract: { ...contract, generatedAt: Date.UTC(2026, 0) } }),
    mode: "replay",
  });
  expect(driver.writeFile(".env").decision).toBe("allow");
  expect(driver.session.createReport().scope).toBeNull();
});
