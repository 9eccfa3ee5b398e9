import { hash } from "node:crypto";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { repositoryRoot, runCli } from "../support/cli.ts";
import { startCollector } from "../support/collector.ts";
import { harnesses } from "../support/transcripts.ts";
import { BASE_DIRECTORY_PREFIX, listFiles, POLICY_RULE, Scenario, USER_RULE } from "./scenario.ts";

const fixturesDirectory = join(import.meta.dirname, "fixtures");
const readJson = (file: string) => JSON.parse(readFileSync(file, "utf8"));

/**
 * Copies the stored files of `version` to a new directory, and rewrites their paths and collector URL to that directory
 * and a new collector.
 */
async function restoreFixture(version: string) {
  const sourceDirectory = join(fixturesDirectory, version);
  const recorded = readJson(join(sourceDirectory, "expected.json"));
  const baseDirectory = mkdtempSync(BASE_DIRECTORY_PREFIX);
  onTestFinished(() => rmSync(baseDirectory, { recursive: true, force: true, maxRetries: 5 }));
  const receiver = await startCollector();

  // The scope log is stored under a hash of the project's path; the spool and the sent log under a hash of the URL.
  const hashName = (text: string) => hash("sha256", text).slice(0, 16);
  const relocateText = (text: string) =>
    text
      .replaceAll(recorded.baseDirectory, baseDirectory)
      .replaceAll(recorded.url, receiver.url)
      .replaceAll(hashName(`${recorded.baseDirectory}/project`), hashName(`${baseDirectory}/project`))
      .replaceAll(hashName(`${recorded.url}/v1/traces`), hashName(`${receiver.url}/v1/traces`));
  for (const name of listFiles(sourceDirectory)) {
    const file = join(baseDirectory, relocateText(name));
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, relocateText(readFileSync(join(sourceDirectory, name), "latin1")), "latin1");
  }

  const findFiles = (pattern: RegExp) => {
    const files = listFiles(baseDirectory).filter((name) => pattern.test(name));
    expect(files).not.toEqual([]);
    return files.map((name) => join(baseDirectory, name));
  };
  const scenario = new Scenario(join(repositoryRoot, "dist"), baseDirectory);
  scenario.runExecutable = runCli;
  return { scenario, receiver, findFiles, expected: readJson(join(baseDirectory, "expected.json")) };
}

describe.each(readdirSync(fixturesDirectory))("files written by %s", (version) => {
  test("the config, policy, contract, scope log and journals give the recorded results", async () => {
    const { scenario, findFiles, expected } = await restoreFixture(version);
    for (const file of findFiles(/\/checkpoint[\w-]*\.json$/)) rmSync(file);
    // A journal stores the prompt and not its rules, so a replay computes the confidence of a chat rule again.
    const expectedState = JSON.parse(JSON.stringify(expected.state), (_, value) =>
      value?.origin === "user" && "confidence" in value ? { ...value, confidence: 1 } : value,
    );
    expect(await scenario.readState()).toMatchObject(expectedState);
  });

  test("a checkpoint gives the recorded results without the journal entries before it", async () => {
    const { scenario, findFiles, expected } = await restoreFixture(version);
    for (const file of findFiles(/\/checkpoint\.json$/)) {
      const journalFile = join(dirname(file), "journal.jsonl");
      writeFileSync(journalFile, readFileSync(journalFile).fill("\n", 0, readJson(file).offset));
    }
    expect(await scenario.readState()).toMatchObject(expected.state);
  });

  test("every spooled span is delivered once", async () => {
    const { scenario, receiver, findFiles } = await restoreFixture(version);
    const queuedIds = findFiles(/\/waiting\//).flatMap((file) => readJson(file).spans.map(({ spanId }) => spanId));
    const unprocessedCount = findFiles(/\/new\//).flatMap((file) => readJson(file).items).length;
    await scenario.runCommand(["otel", "flush"]);
    const receivedIds = receiver.spans.map(({ spanId }) => spanId);
    expect(receivedIds).toEqual(expect.arrayContaining(queuedIds));
    expect(receivedIds).toHaveLength(queuedIds.length + unprocessedCount);
    expect(receiver.requests[0].headers["x-team"]).toBe("payments");
    expect(receiver.metrics).not.toEqual([]);
  });

  test("spans in the sent log are not sent again", async () => {
    const { scenario, receiver, findFiles } = await restoreFixture(version);
    const args = ["otel", "trace", scenario.getTranscriptPath("past")];
    await scenario.runCommand(args);
    expect(receiver.spans).toEqual([]);
    for (const file of findFiles(/\/exported\//)) rmSync(file);
    await scenario.runCommand(args);
    expect(receiver.spans).not.toEqual([]);
  });

  test.each(harnesses)(
    "a running %s session continues from its checkpoint and cursors",
    { tags: ["integration"] },
    async (harness) => {
      const { scenario, receiver } = await restoreFixture(version);
      await scenario.runCommand(["otel", "flush"]);
      const earlierSpanCount = receiver.spans.length;

      const responses = await scenario.compactSession(harness, `${harness}-second`);
      expect(responses).toContain(USER_RULE);
      await scenario.waitForExporters();
      const operations = receiver.spans.slice(earlierSpanCount).map(({ name }) => name.split(" ")[0]);
      // A cursor that failed to load would export the earlier model calls and tool calls again.
      expect(operations.filter((name) => name === "chat" || name === "execute_tool")).toEqual(["chat"]);
      expect(await scenario.runShellHook(harness, "before", "echo 2 > .env")).toContain('"deny"');
      await scenario.waitForExporters();
    },
  );

  test("a saved conversation gives the recorded report and restores its rules", async () => {
    const { scenario, expected } = await restoreFixture(version);
    const guard = await scenario.createGuard();
    const saved = readJson(join(scenario.baseDirectory, "conversation.json"));
    expect(guard.restore("saved", structuredClone(saved))).toBe(true);
    expect(guard.report("saved")).toMatchObject(expected.report);
    // `recipes` is a cache of check specs that each version recomputes.
    const { recipes: _recipes, ...session } = saved.session;
    expect(guard.save("saved")).toMatchObject({ ...saved, session });

    const messages = [
      { role: "system", content: "Always reply in English." },
      { role: "user", content: "Carry on." },
      { role: "assistant", content: "Done." },
      { role: "user", content: "What is left to do?" },
    ];
    const request = await guard.run({ conversationId: "saved" }, () => guard.beforeModel({ messages }).messages);
    expect(JSON.stringify(request)).toContain(USER_RULE);
    expect(JSON.stringify(request)).toContain(POLICY_RULE);
  });
});
