import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { HookCache } from "../../src/hooks/state/hook-cache.ts";
import {
  listLiveSessions,
  readSessionReport,
  readSessionRules,
  revokeSessionRule,
} from "../../src/hooks/state/sessions.ts";
import { listFilesRecursively } from "../support/hooks.ts";
import { createHookDriver, GUARDED_PROJECT_FILES, getAdditionalContext, getDecision, RULE } from "./hook-driver.ts";

const removeCheckpoints = ({ directory }: { directory: string }) => {
  for (const name of readdirSync(directory)) if (name.startsWith("checkpoint")) rmSync(join(directory, name));
};

test("the journal is private and versioned, and stores no prompt, command, input or result", () => {
  const driver = createHookDriver(GUARDED_PROJECT_FILES);
  driver.sendPrompt("My token is SECRET-1, for the staging server.");
  driver.sendPrompt(`The password is SECRET-2. ${RULE} Never push to main.`);
  for (const call of [
    driver.createShellCall("git push origin main -o SECRET-3"),
    driver.createWriteCall("src/a.ts", "SECRET-4"),
  ]) {
    driver.sendBeforeTool(call);
    driver.sendAfterTool(call, "SECRET-5");
  }
  driver.sendStop();
  for (const file of listFilesRecursively(driver.home)) {
    expect(readFileSync(file, "utf8")).not.toContain("SECRET");
    expect(statSync(file).mode & 0o077).toBe(0);
  }
  expect(JSON.parse(readFileSync(driver.journal.file, "utf8").trim().split("\n")[0]).version).toBe(1);
});

test("a session id cannot escape the state directory, and similar ids get distinct directories", () => {
  const driver = createHookDriver();
  for (const session_id of ["../../../escape", "/etc/x", "a/b", "a_b", "A_B", "x".repeat(5000), "\0"]) {
    driver.sendEvent("UserPromptSubmit", { session_id, prompt: "Go." });
  }
  expect(readdirSync(driver.home)).toEqual(["state"]);
  expect(readdirSync(join(driver.home, "state/sessions"))).toHaveLength(7);
});

test("truncation or corruption at any offset preserves earlier records and decisions", () => {
  const driver = createHookDriver(GUARDED_PROJECT_FILES);
  driver.sendPrompt(RULE);
  const minLength = statSync(driver.journal.file).size;
  for (const name of ["a", "b", "c"]) driver.sendBeforeTool(driver.createWriteCall(`src/${name}`));
  const journalBytes = readFileSync(driver.journal.file);
  const invalidSuffix = fc.oneof(
    fc.string(),
    fc.jsonValue().map((entries) => `\n${JSON.stringify({ version: 1, entries, notes: {} })}\n`),
  );
  fc.assert(
    fc.property(
      fc.integer({ min: minLength, max: journalBytes.length }),
      invalidSuffix,
      fc.boolean(),
      (length, text, withCheckpoints) => {
        writeFileSync(driver.journal.file, journalBytes);
        truncateSync(driver.journal.file, length);
        appendFileSync(driver.journal.file, text);
        if (!withCheckpoints) removeCheckpoints(driver.journal);
        expect(getDecision(driver.sendBeforeTool(driver.createWriteCall("db/a.sql")))).toBe("deny");
        expect(getAdditionalContext(driver.runCompaction())).toContain(RULE);
      },
    ),
    { seed: 5, numRuns: 60 },
  );
});

test("an unwritable state directory changes no decision and produces a notice", () => {
  const driver = createHookDriver(GUARDED_PROJECT_FILES);
  writeFileSync(join(driver.home, "state"), "");
  driver.appendTranscript({ prompt: RULE }, { say: "Yes." });
  expect(driver.sendPrompt("Go.").systemMessage).toContain("cannot write");
  expect(getDecision(driver.sendBeforeTool(driver.createWriteCall("db/a.sql")))).toBe("deny");
  expect(driver.sendBeforeTool(driver.createWriteCall("src/a.ts"))).toEqual({});
  expect(getAdditionalContext(driver.runCompaction())).toContain(RULE);
});

test.skipIf(!existsSync("/dev/full"))("a full disk changes no decision, including in the daemon", () => {
  const driver = createHookDriver(GUARDED_PROJECT_FILES);
  const daemonCache = new HookCache(true);
  mkdirSync(driver.journal.directory, { recursive: true });
  symlinkSync("/dev/full", driver.journal.file);
  const decisions = ["db/a.sql", "src/a.ts", "db/a.sql"].map((file) =>
    getDecision(driver.sendBeforeTool(driver.createWriteCall(file), daemonCache)),
  );
  expect(decisions).toEqual(["deny", undefined, "deny"]);
  expect(driver.sendPrompt("Go.").systemMessage).toContain("ENOSPC");
});

test("an unreadable journal fails closed only if derived checks can block", () => {
  for (const [derivedChecks, decision] of [
    ["record", undefined],
    ["deny", "deny"],
  ]) {
    const driver = createHookDriver({ "constraintguard.json": { derivedChecks } });
    mkdirSync(driver.journal.file, { recursive: true });
    expect(getDecision(driver.sendBeforeTool(driver.createWriteCall("a.ts")))).toBe(decision);
    expect(getDecision(driver.sendPrompt("Go."))).toBeUndefined();
  }
});

test("interleaved daemon and standalone hooks produce the same report as a full replay", () => {
  const driver = createHookDriver(GUARDED_PROJECT_FILES);
  vi.stubEnv("CG_HOME", driver.home);
  const daemonCache = new HookCache(true);
  for (let index = 0; index < 60; index++) {
    const call = driver.createWriteCall(`docs/${index}.md`);
    driver.sendBeforeTool(call, index % 3 ? daemonCache : undefined);
    driver.sendEvent("PostToolUse", call, index % 2 ? daemonCache : undefined);
  }
  const report = readSessionReport("one");
  expect(report).toMatchObject({ tool_calls: 60, scope: { drift_score: 60 * 5 + 40 * 2 } });
  removeCheckpoints(driver.journal);
  expect(readSessionReport("one")).toEqual(report);
});

test("the number of bytes that the pre-tool hook reads does not grow with the session", () => {
  const driver = createHookDriver(GUARDED_PROJECT_FILES);
  const daemonCache = new HookCache(true);
  const measureReadSize = (callCount: number) => {
    for (let index = 0; index < callCount; index++) {
      const call = driver.createWriteCall(`src/${callCount}-${index}.ts`);
      driver.sendBeforeTool(call, daemonCache);
      driver.sendEvent(
        "PostToolBatch",
        { tool_calls: [{ ...call, tool_response: `${index} `.repeat(200) }] },
        daemonCache,
      );
    }
    const checkpoint = readFileSync(join(driver.journal.directory, "checkpoint-brief.json"), "utf8");
    return checkpoint.length + statSync(driver.journal.file).size - JSON.parse(checkpoint).offset;
  };
  expect(Math.max(measureReadSize(30), measureReadSize(600))).toBeLessThan(20_000);
});

test("rules of a live session can be listed and revoked", () => {
  const driver = createHookDriver();
  vi.stubEnv("CG_HOME", driver.home);
  const daemonCache = new HookCache(true);
  driver.sendEvent("UserPromptSubmit", { prompt: RULE }, daemonCache);
  expect(listLiveSessions(driver.root)).toEqual([{ id: "one", harness: "claude-code", updated: expect.any(Number) }]);
  expect(listLiveSessions(driver.home)).toEqual([]);
  const [{ id }] = readSessionRules("one");
  expect([revokeSessionRule("one", id), revokeSessionRule("one", id)]).toEqual([true, false]);
  expect(driver.sendEvent("SessionStart", { source: "compact" }, daemonCache)).toEqual({});
});

test("SessionStart deletes sessions that have been inactive for 30 days", () => {
  const driver = createHookDriver();
  driver.sendPrompt("Go.");
  const isRetainedAfterDays = (days: number) => {
    const modificationTime = new Date(Date.now() - days * 86_400_000);
    utimesSync(driver.journal.file, modificationTime, modificationTime);
    driver.sendEvent("SessionStart", { session_id: `after-${days}`, source: "startup" });
    return existsSync(driver.journal.directory);
  };
  expect([isRetainedAfterDays(29), isRetainedAfterDays(31)]).toEqual([true, false]);
});

test("the journal stores only the rules of a prompt that contains a constraint block", () => {
  const driver = createHookDriver();
  driver.sendPrompt(
    `The key is hunter2. ${RULE}\n\n\`\`\`constraints\nshould [logs]: Short logs.\n\`\`\`\n\nNever push to main.`,
  );
  expect(readFileSync(driver.journal.file, "utf8")).not.toContain("hunter2");
  expect(JSON.stringify(driver.runCompaction())).toMatch(/zebra.*push to main.*Short logs/);
});
