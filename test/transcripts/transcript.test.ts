import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { MAX_RECORD_BYTES } from "../../src/transcripts/record-scanner.ts";
import { followTranscript, isTranscript, openTranscript } from "../../src/transcripts/transcript.ts";
import { readTranscript, readTranscriptFile, sampleScenario } from "../harnesses/transcript-helpers.ts";
import { createTemporaryDirectory, runCli, sharedDataDirectory, skipSharedDataTests } from "../support/cli.ts";
import { createRecords, createTranscript, harnesses, toJsonLines } from "../support/transcripts.ts";

describe.each(harnesses)("%s", (harness) => {
  const text = createTranscript(harness, sampleScenario);

  test("emits the scenario's events in order", async () => {
    const { transcript, types, getEvents, prompts, usage } = await readTranscript(text);
    expect(transcript).toMatchObject({ harness, id: "story", cwd: "/work/app" });
    const call = "model_call tool_call tool_result";
    expect(types.filter((type) => type !== "turn_start" && type !== "rule_files_missing").join(" ")).toBe(
      `instructions prompt ${call} ${call} ${call} model_call turn_end prompt ${call} compaction context model_call turn_end`,
    );
    expect(prompts).toEqual(["Répare add() → vite. Never push to main.", "Now tidy up."]);
    expect(getEvents("instructions")[0]).toMatchObject({ text: expect.stringMatching(/^- Never edit/), resent: true });
    expect(getEvents("tool_result").map(({ outcome }) => outcome)).toEqual(["ok", "failed", "blocked", "ok"]);
    expect(getEvents("compaction")[0].summary).toBe("The bug is fixed.");
    expect(usage).toEqual({ input: 60, cache_read: 6000, cache_write: 0, output: 120 });
  });

  test.each([
    ["a byte-order mark", `\uFEFF${text}`],
    ["CRLF", text.replaceAll("\n", "\r\n")],
    ["CR", text.replaceAll("\n", "\r")],
    ["blank lines", `\n${text.replaceAll("\n", "\n\n")}`],
    ["no last line end", text.trimEnd()],
    ["UTF-16LE", Buffer.from(`\uFEFF${text}`, "utf16le")],
    ["UTF-16BE", Buffer.from(`\uFEFF${text}`, "utf16le").swap16()],
    ["counts as strings", text.replace(/(?<!\\)":(\d+)/g, '":"$1"')],
    ["spaces between the tokens", text.replaceAll('":', '": ').replaceAll('\\": ', '\\":')],
  ])("emits the same events with %s", async (_, variant) => {
    const { events, skipped } = await readTranscript(variant);
    expect({ events, skipped }).toEqual({ events: (await readTranscript(text)).events, skipped: 0 });
  });

  test("skips and counts a truncated last line, without quoting it", async () => {
    const { skipped, warnings, prompts } = await readTranscript(`${text}{"type":"user","message":{"content":"s3cret`);
    expect([skipped, prompts.length]).toEqual([1, 2]);
    expect(warnings).toEqual([expect.stringContaining(`skipped line ${text.split("\n").length}: it is truncated`)]);
    expect(warnings[0]).not.toContain("s3cret");
  });

  test("reads records that span chunks", async () => {
    const longText = "é→😀".repeat(70_000);
    const content = createTranscript(harness, [
      { prompt: longText },
      { shell: "ls", result: longText },
      { prompt: "Next." },
    ]);
    for (const bytes of [content, Buffer.from(`\uFEFF${content}`, "utf16le")]) {
      const { prompts, getEvents } = await readTranscript(bytes);
      expect(prompts[0] === longText && prompts[1] === "Next." && getEvents("tool_result")[0].text === longText).toBe(
        true,
      );
    }
  });

  test("following the file as it grows gives the same events", async () => {
    const { events } = await readTranscript(text);
    const bytes = Buffer.from(text);
    const file = join(createTemporaryDirectory(), "growing.jsonl");
    fc.assert(
      fc.property(fc.array(fc.nat(bytes.length), { maxLength: 30 }), (splitOffsets) => {
        const followedEvents: object[] = [];
        let cursor;
        for (const splitOffset of [...splitOffsets.sort((a, b) => a - b), bytes.length]) {
          writeFileSync(file, bytes.subarray(0, splitOffset));
          cursor = JSON.parse(
            JSON.stringify(followTranscript(file, harness, cursor, (event) => followedEvents.push(event))),
          );
        }
        // A summary that is written after its compaction boundary is emitted as a separate `summary` event.
        const filterStableEvents = (list) =>
          list.filter(({ type }) => !["summary", "compaction", "turn_end", "rule_files_missing"].includes(type));
        expect(filterStableEvents(followedEvents)).toEqual(filterStableEvents(events));
        expect(JSON.stringify(followedEvents)).toContain("The bug is fixed.");
      }),
      { seed: 1, numRuns: 25 },
    );
  });

  test("accepts any value in any field, and rulesOnly yields the same prompts", async () => {
    const records = createRecords(harness, sampleScenario);
    const listPropertyPaths = (value, path = []) =>
      value && typeof value === "object"
        ? Object.keys(value).flatMap((key) => [[...path, key], ...listPropertyPaths(value[key], [...path, key])])
        : [];
    const change = fc.tuple(
      fc.constantFrom(...listPropertyPaths(records).filter((path) => path.length > 1 && path[0] !== "0")),
      fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom(undefined, -1, 1e308, "user", [null], [[]])),
    );
    const file = join(createTemporaryDirectory(), "changed.jsonl");
    await fc.assert(
      fc.asyncProperty(fc.array(change, { minLength: 1, maxLength: 12 }), async (changes) => {
        const changed = structuredClone(records);
        for (const [path, value] of changes) {
          const owner = path.slice(0, -1).reduce((inner, key) => inner?.[key], changed);
          if (owner && typeof owner === "object") owner[path.at(-1)] = structuredClone(value);
        }
        writeFileSync(file, toJsonLines(changed));
        const { events, usage, prompts } = await readTranscriptFile(file);
        expect(events.every(({ time }) => Number.isFinite(time))).toBe(true);
        expect(Object.values(usage).every((count) => count >= 0 && Number.isFinite(count))).toBe(true);
        expect((await readTranscriptFile(file, { rulesOnly: true })).prompts).toEqual(prompts);
      }),
      { seed: Number(process.env.FUZZ_SEED ?? 2), numRuns: Number(process.env.FUZZ_RUNS ?? 150) },
    );
  }, 600_000);
});

test("followTranscript buffers a response until its usage is final, or the harness is idle", () => {
  const file = join(createTemporaryDirectory(), "session.jsonl");
  const events: object[] = [];
  const followFile = (cursor, idle = false) =>
    followTranscript(file, "claude-code", cursor, (e) => events.push(e), { idle });
  const createAssistantRow = (output_tokens) =>
    toJsonLines([{ type: "assistant", message: { id: "m", usage: { output_tokens } } }]);
  let cursor = followFile(undefined);
  for (const count of [9, 159]) {
    appendFileSync(file, createAssistantRow(count));
    cursor = followFile(cursor);
  }
  expect(events).toEqual([]);
  followFile(followFile(cursor, true), true);
  expect(events).toMatchObject([{ type: "model_call", usage: { output: 159 } }]);
});

test.each([
  ["a.jsonl", "", undefined, "it is empty"],
  ["a.jsonl", "# Notes\n", undefined, "line 1 cannot be read"],
  ["a.jsonl", JSON.stringify(createRecords("codex", sampleScenario), null, 2), undefined, "it starts a JSON array"],
  ["a.jsonl", '{"level":"info"}\n', undefined, "no session record"],
  ["a.jsonl", createTranscript("codex", sampleScenario), "claude-code", "use the harness codex"],
  ["rollout-x.jsonl.zst", "not packed".repeat(9), undefined, "rollout-x.jsonl.zst is truncated or is not Zstandard"],
  ["a.jsonl.gz", "x", undefined, "a.jsonl.gz is compressed"],
])("rejects a file that is not a transcript of the expected harness (%#)", async (name, content, harness, cause) => {
  await expect(openTranscript(join(createTemporaryDirectory({ [name]: content }), name), { harness })).rejects.toThrow(
    cause,
  );
});

test("isTranscript detects records, and returns false for a document that quotes them", async () => {
  const text = createTranscript("claude-code", sampleScenario);
  const root = createTemporaryDirectory({
    "saved.txt": text,
    "notes.md": `An example:\n${text}`,
    "package.json": { type: "module" },
  });
  const results = ["saved.txt", "notes.md", "package.json", "absent"].map((name) => isTranscript(join(root, name)));
  expect(await Promise.all(results)).toEqual([true, false, false, false]);
});

test("a record over the limit is skipped with a warning, and the rest is read", async () => {
  const [first, second] = ["First.", "Second."].map((prompt) =>
    createTranscript("claude-code", [{ prompt }], { id: prompt }),
  );
  const oversizedRecord = Buffer.alloc(MAX_RECORD_BYTES + 500_000, "x");
  const { prompts, warnings } = await readTranscript(
    Buffer.concat([Buffer.from(first), oversizedRecord, Buffer.from(`\n${second}`)]),
  );
  expect(prompts).toEqual(["First.", "Second."]);
  expect(warnings).toEqual([expect.stringContaining("line 2: it exceeds the limit of 64 MiB")]);
});

test.each(harnesses)(
  "a %s transcript far larger than the heap is read, with its rule on the first prompt",
  { tags: ["stress"] },
  async (harness) => {
    const reads = Array.from({ length: 600 }, (_, index) => ({
      read: `${index}.ts`,
      result: `${index} `.repeat(25_000),
    }));
    const root = createTemporaryDirectory({
      "big.jsonl": createTranscript(harness, [{ prompt: "Never push to main." }, ...reads]),
    });
    for (const args of [["extract"], ["audit", "--json"]]) {
      const { stdout } = await runCli([...args, "big.jsonl"], {
        cwd: root,
        env: { NODE_OPTIONS: "--max-old-space-size=32" },
      });
      expect(stdout).toContain("Never push to main.");
    }
  },
  60_000,
);

test.skipIf(skipSharedDataTests)(
  "cg audit agrees with the independent counts for every public transcript",
  { tags: ["integration"] },
  async () => {
    const root = join(sharedDataDirectory, "public/transcripts");
    const { files } = JSON.parse(readFileSync(join(root, "manifest.json"), "utf8"));
    const { sessions } = JSON.parse((await runCli(["audit", root, "--json"])).stdout);
    expect(sessions).toHaveLength(files.length);
    for (const entry of files) {
      const session = sessions.find(({ file }) => file.endsWith(entry.file));
      // The independent counts omit the subagents in `progress` records.
      const quotesSubagent = readFileSync(join(root, entry.file), "utf8").includes('"agent_progress"');
      expect({ ...session, compactions: session.compactions.length }, entry.file).toMatchObject({
        harness: entry.harness,
        operator_turns: entry.operator_turns + (entry.queued_prompts_not_in_a_user_record ?? 0),
        tool_calls: entry.tool_calls,
        compactions: entry.compactions,
        ...(entry.tokens && !quotesSubagent && { usage: entry.tokens, model_calls: entry.model_calls }),
      });
      const file = join(root, entry.file);
      expect((await readTranscriptFile(file, { rulesOnly: true })).prompts).toEqual(
        (await readTranscriptFile(file)).prompts,
      );
    }
  },
  60_000,
);

test.each(harnesses)("%s: a read after a compaction is not waste, but a repeated read is", async (harness) => {
  const readStep = { shell: "cat a", result: "one line of the file\n".repeat(20) };
  const text = createTranscript(harness, [
    { prompt: "Look." },
    readStep,
    { compact: "Looked." },
    readStep,
    readStep,
    { say: "Done." },
  ]);
  const { stdout } = await runCli(["audit", "s.jsonl", "--json"], {
    cwd: createTemporaryDirectory({ "s.jsonl": text }),
  });
  expect(JSON.parse(stdout).sessions[0].budget).toMatchObject({
    unused_tokens: 105,
    waste: { repeat: { count: 1 } },
    refetched: { count: 1 },
  });
});
