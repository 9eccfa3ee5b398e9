import {
  appendFileSync,
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { auditBatch } from "../../src/audit/batch/audit-batch.ts";
import type { BatchSettings } from "../../src/audit/batch/batch-data.ts";
import { limitCacheSize, removeExpiredEntries } from "../../src/audit/batch/result-cache.ts";
import { expandTranscriptPaths } from "../../src/transcripts/discover.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { toJsonLines } from "../support/transcripts.ts";
import { createSession, createSessionDirectory } from "./batch-fixture.ts";

const SECRET = "ghp_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";
/** The result for a file that was written within the resolution of its timestamps is not stored. */
const waitForTimestampResolution = () => setTimeout(25);
const listEntries = (directory: string) => readdirSync(directory).map((name) => join(directory, name));
const readCacheText = (directory: string) =>
  listEntries(directory)
    .map((entry) => readFileSync(entry, "latin1").replaceAll("\0", ""))
    .join();

function createCachedAudit() {
  const fixture = createSessionDirectory();
  const cache = { directory: createTemporaryDirectory(), fingerprint: "1" };
  /** Checks that a cached run equals an uncached one, and returns its sessions and the files that it read. */
  const runAudit = async (overrides: Partial<BatchSettings> = {}) => {
    await waitForTimestampResolution();
    const settings = { files: expandTranscriptPaths([fixture.directory]), timeline: "full", ...overrides } as const;
    const readFiles = new Set<string>();
    const onRead = (files: string[]) => {
      for (const file of files) readFiles.add(file.slice(fixture.directory.length + 1));
    };
    const results = await auditBatch({ ...settings, cache }, { onRead });
    expect(results).toStrictEqual(await auditBatch(settings));
    return { readFiles: [...readFiles], sessions: results.map(([, result]) => result?.audit) };
  };
  return { ...fixture, cache, runAudit };
}
type CachedAudit = ReturnType<typeof createCachedAudit>;

test("a second run reads no transcript, and a third reads only the group that changed", async () => {
  const { runAudit, directory } = createCachedAudit();
  const { readFiles, sessions } = await runAudit();
  expect(readFiles).toHaveLength(4);
  expect(sessions.map((audit) => [audit?.id, audit?.model_calls, audit?.violations.length])).toEqual([
    ["b", 2, 0],
    ["c", 1, 0],
    ["d", 2, 0],
    ["x", 1, 1],
  ]);
  expect((await runAudit()).readFiles).toEqual([]);
  appendFileSync(join(directory, "b/subagents/agent-x.jsonl"), "not JSON\n");
  expect((await runAudit()).readFiles).toEqual(["b.jsonl", "b/subagents/agent-x.jsonl"]);
});

describe("a result is computed again after", () => {
  const writePolicy = (project: string, policy: object) =>
    writeFileSync(join(project, "constraintguard.json"), JSON.stringify(policy));

  test.each<[string, (fixture: CachedAudit) => void]>([
    [
      "a rewrite that keeps the size and the modification time",
      ({ directory }) => {
        const file = join(directory, "d.jsonl");
        writeFileSync(file, readFileSync(file, "utf8").replace("Publish it", "Release it"));
        utimesSync(file, 1000.5, 1000.5);
      },
    ],
    [
      "a change to the rules of a subagent's parent",
      ({ writeTranscript, project }) => writeTranscript("b.jsonl", createSession("b", project, [{ shell: "ls" }])),
    ],
    ["the deletion of the session that a copy repeats", ({ directory }) => rmSync(join(directory, "b.jsonl"))],
    [
      "the creation of an earlier session with the same responses",
      ({ writeTranscript, project, steps }) =>
        writeTranscript("a.jsonl", createSession("a", project, steps, { responsePrefix: "d" })),
    ],
    ["the creation of a policy", ({ project }) => writePolicy(project, { constraints: ["Never run npm publish."] })],
    ["a change of prices", ({ project }) => writePolicy(project, { prices: { "claude*": { input: 99, output: 99 } } })],
    ["the creation of a rule file", ({ project }) => writeFileSync(join(project, "CLAUDE.md"), "- Never run ls.\n")],
  ])("%s", async (_, applyChange) => {
    const fixture = createCachedAudit();
    utimesSync(join(fixture.directory, "d.jsonl"), 1000.5, 1000.5);
    const before = await fixture.runAudit();
    applyChange(fixture);
    expect((await fixture.runAudit()).sessions).not.toEqual(before.sessions);
    expect((await fixture.runAudit()).readFiles).toEqual([]);
  });

  test("an edit of an imported rule file, in every session of the project", async () => {
    const { runAudit, project } = createCachedAudit();
    writeFileSync(join(project, "CLAUDE.md"), "@rules.md\n");
    writeFileSync(join(project, "rules.md"), "- Never run ls.\n");
    await runAudit();
    writeFileSync(join(project, "rules.md"), "- Never run cp.\n");
    expect((await runAudit()).readFiles).toHaveLength(4);
  });

  test("a change to a symbolic link that a scope resolves, but not to the content of a written file", async () => {
    const { runAudit, project } = createCachedAudit();
    writePolicy(project, { scope: { protectedPaths: ["vendor/**"] } });
    for (const name of ["vendor", "link"]) mkdirSync(join(project, name));
    writeFileSync(join(project, "link/a.ts"), "1");
    await runAudit();
    writeFileSync(join(project, "link/a.ts"), "22");
    expect((await runAudit()).readFiles).toEqual([]);
    rmSync(join(project, "link"), { recursive: true });
    symlinkSync("vendor", join(project, "link"));
    expect((await runAudit()).sessions[2]?.out_of_scope_writes).toMatchObject([{ zone: "protected" }]);
  });

  test("the arrival of the transcript of a subagent whose responses the parent quotes", async () => {
    const { runAudit, writeTranscript, directory } = createCachedAudit();
    const message = { id: "msg_q", role: "assistant", content: [], usage: { input_tokens: 7 } };
    const data = { message: { type: "assistant", message }, type: "agent_progress", agentId: "q" };
    appendFileSync(join(directory, "d.jsonl"), toJsonLines([{ type: "progress", data, sessionId: "d" }]));
    expect((await runAudit()).sessions[2]?.model_calls).toBe(3);
    const row = { type: "assistant", message, sessionId: "other", isSidechain: true, agentId: "q" };
    writeTranscript("agent-q.jsonl", toJsonLines([row]));
    expect((await runAudit()).sessions[2]?.model_calls).toBe(2);
  });

  test("a change of the build or of the options", async () => {
    const { runAudit, cache } = createCachedAudit();
    await runAudit();
    for (const overrides of [{ project: createTemporaryDirectory() }, { timeline: "redacted" } as const])
      expect((await runAudit(overrides)).readFiles).toHaveLength(4);
    cache.fingerprint = "2";
    expect((await runAudit()).readFiles).toHaveLength(4);
  });
});

test("a truncated, altered or foreign entry is a miss", async () => {
  const { runAudit, cache } = createCachedAudit();
  await runAudit();
  const [first, second, third] = listEntries(cache.directory);
  writeFileSync(first, readFileSync(first).subarray(0, 2));
  writeFileSync(second, readFileSync(second, "latin1").replace("claude-code", "claude-cove"), "latin1");
  writeFileSync(third, "{}".repeat(10));
  expect((await runAudit()).readFiles).toHaveLength(4);
  expect((await runAudit()).readFiles).toEqual([]);
});

test("no secret is stored, whether it is in a rule or in a path", async () => {
  const { runAudit, cache, project, writeTranscript } = createCachedAudit();
  const policy = {
    constraints: ["Password: a1B2c3. Never run npm publish.", `Never use ${SECRET}.`],
    scope: { protectedPaths: ["keys/**"] },
  };
  writeFileSync(join(project, "constraintguard.json"), JSON.stringify(policy));
  writeTranscript("e.jsonl", createSession("e", project, [{ prompt: "Save it." }, { write: `keys/${SECRET}` }]));
  expect((await runAudit()).sessions[0]?.constraints[0]).toMatchObject({
    id: expect.stringMatching(/^password-redacted-never/),
    text: "Password: [redacted]. Never run npm publish.",
  });
  expect((await runAudit()).readFiles).toEqual(["e.jsonl"]);
  expect(readCacheText(cache.directory).toLowerCase()).not.toContain("a1b2c3");
});

test("no part of a secret is stored if a command or a rule is truncated inside it", async () => {
  const { runAudit, cache, project, writeTranscript } = createCachedAudit();
  const url = "https://ci:correcthorsebattery@example.com";
  const summary = `The user asked to never run git push, ${"on any branch ".repeat(24)}at ${url} for now.`;
  const steps = Array.from({ length: 30 }, (_, index) => ({ shell: `git push ${"x".repeat(index * 10)} ${url}` }));
  const allSteps = [{ prompt: "Never run git push." }, ...steps, { compact: summary }, { say: "Done." }];
  writeTranscript("e.jsonl", createSession("e", project, allSteps));
  const session = (await runAudit()).sessions.find((audit) => audit?.id === "e");
  expect(session?.violations.length).toBeGreaterThanOrEqual(steps.length);
  expect(session?.compactions[0]?.verdicts[0]?.evidence).toMatch(/…$/);
  expect((await runAudit()).readFiles).toEqual([]);
  expect(readCacheText(cache.directory).match(/ci:cor\w*/g)).toBeNull();
});

test("an entry is deleted with its transcript, when it expires, and when the cache is too large", async () => {
  const { runAudit, cache, directory } = createCachedAudit();
  await runAudit();
  rmSync(join(directory, "d.jsonl"));
  await runAudit();
  expect(listEntries(cache.directory)).toHaveLength(2);
  rmSync(join(directory, "b"), { recursive: true });
  removeExpiredEntries(cache.directory, 0);
  expect(listEntries(cache.directory)).toHaveLength(1);
  await runAudit();
  const [older, newer] = listEntries(cache.directory);
  utimesSync(older, 1000, 1000);
  limitCacheSize(cache.directory, statSync(newer).size);
  expect(listEntries(cache.directory)).toEqual([newer]);
  removeExpiredEntries(cache.directory, Date.now() + 1000);
  expect(listEntries(cache.directory)).toEqual([]);
});

describe("cg audit", () => {
  function createCommand() {
    const { directory } = createSessionDirectory();
    const home = createTemporaryDirectory();
    const runAudit = (...args: string[]) =>
      runCli(["audit", directory, ...args], { cwd: home, env: { HOME: home, CG_HOME: home } });
    return { home, runAudit, cacheDirectory: join(home, "state/audits") };
  }

  test("caches privately, gives the output of --no-cache, and uninstall --purge deletes the cache", async () => {
    const { home, runAudit, cacheDirectory } = createCommand();
    const readOutput = async (...args: string[]) => {
      const result = await runAudit("--html", "report.html", ...args);
      return { ...result, html: readFileSync(join(home, "report.html"), "utf8") };
    };
    const expected = await readOutput("--no-cache");
    expect(existsSync(cacheDirectory)).toBe(false);
    const [first, second] = await Promise.all([runAudit("--json"), runAudit("--json", "--jobs", "2")]);
    expect(first).toEqual(second);
    const entries = listEntries(cacheDirectory);
    expect([cacheDirectory, ...entries].map((path) => statSync(path).mode & 0o777)).toEqual([
      0o700, 0o600, 0o600, 0o600,
    ]);
    const getInodes = () => listEntries(cacheDirectory).map((path) => statSync(path).ino);
    const inodes = getInodes();
    expect(await readOutput()).toEqual(expected);
    expect(getInodes()).toEqual(inodes);
    await runCli(["uninstall", "--purge"], { env: { CG_HOME: home } });
    expect(existsSync(cacheDirectory)).toBe(false);
  });

  test("works without a cache if its directory cannot be created or is not private", async () => {
    const { runAudit, cacheDirectory } = createCommand();
    mkdirSync(cacheDirectory, { recursive: true });
    chmodSync(cacheDirectory, 0o755);
    const result = await runAudit();
    expect(result).toMatchObject({ code: 0, stderr: "" });
    expect(listEntries(cacheDirectory)).toEqual([]);
    rmSync(cacheDirectory, { recursive: true });
    writeFileSync(cacheDirectory, "", { mode: 0o600 });
    expect(await runAudit()).toEqual(result);
  });
});
