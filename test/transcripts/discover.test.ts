import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { expandTranscriptPaths, findProjectTranscripts } from "../../src/transcripts/discover.ts";
import { sampleScenario } from "../harnesses/transcript-helpers.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { createTranscript } from "../support/transcripts.ts";

const claude = createTranscript("claude-code", sampleScenario);
const codex = createTranscript("codex", sampleScenario);
const gemini = createTranscript("gemini-cli", sampleScenario);

test("a directory expands to its transcripts without duplicates, including corrupt ones", () => {
  const root = createTemporaryDirectory({
    "a.jsonl": claude,
    "broken.jsonl": "\0\0",
    "log.jsonl": '{"level":"info"}\n',
    "manifest.json": {},
    "node_modules/x/b.jsonl": claude,
    "rollout-x.jsonl": codex,
    "rollout-x.jsonl.zst": "z",
    "session-1.json": "{}",
    "session-1.jsonl": gemini,
  });
  const files = expandTranscriptPaths([root, join(root, "a.jsonl")]).map((file) => relative(root, file));
  expect(files).toEqual(["a.jsonl", "broken.jsonl", "rollout-x.jsonl", "session-1.jsonl"]);
  expect(() => expandTranscriptPaths([createTemporaryDirectory()])).toThrow(
    "contains no Claude Code, Codex or Gemini CLI transcript",
  );
});

test("a session file expands to include its subagents' files", () => {
  const files = {
    "s.jsonl": claude,
    "s/subagents/agent-1.jsonl": claude,
    "session-1.jsonl": gemini,
    "story/2.jsonl": gemini,
  };
  const root = createTemporaryDirectory({ ...files, "s/subagents/agent-1.meta.json": {} });
  const expandedPaths = expandTranscriptPaths([join(root, "s.jsonl"), join(root, "session-1.jsonl")]);
  expect(expandedPaths.map((file) => relative(root, file))).toEqual(Object.keys(files));
});

/** Returns a Zstandard frame that contains `text` as one uncompressed block. */
function createRawZstdFrame(text: string) {
  const header = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x58, 0, 0, 0]);
  header.writeUIntLE((Buffer.byteLength(text) << 3) | 1, 6, 3);
  return Buffer.concat([header, Buffer.from(text)]);
}

test("a compressed rollout is read once, with or without an uncompressed copy, and a truncated one is reported", async () => {
  const root = createTemporaryDirectory({
    "rollout-a.jsonl": codex,
    "rollout-a.jsonl.zst": createRawZstdFrame(codex),
    "rollout-b.jsonl.zst": createRawZstdFrame(codex),
    "rollout-c.jsonl.zst": createRawZstdFrame(codex).subarray(0, 900),
  });
  const { code, stdout, stderr } = await runCli(["audit", root, "--json"]);
  expect(JSON.parse(stdout).sessions).toMatchObject([{ tool_calls: 4 }, { tool_calls: 4 }]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("rollout-c.jsonl.zst is truncated")]);
});

test("a project's sessions are found in each harness's home, and those of a sibling project are excluded", () => {
  const home = createTemporaryDirectory();
  const writeHomeFile = (name, text) => {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
    return join(home, name);
  };
  const [expectedFiles] = ["/work/app", "/work/app-two"].map((cwd, index) => {
    writeHomeFile(`.gemini/tmp/p${index}/.project_root`, cwd);
    return [
      writeHomeFile(
        `.claude/projects/${cwd.replaceAll("/", "-")}/s.jsonl`,
        createTranscript("claude-code", sampleScenario, { cwd }),
      ),
      writeHomeFile(
        `.codex/sessions/2026/01/01/rollout-${index}.jsonl`,
        createTranscript("codex", sampleScenario, { cwd: `${cwd}/src` }),
      ),
      writeHomeFile(`.gemini/tmp/p${index}/chats/session-1.jsonl`, gemini),
      writeHomeFile(`.gemini/tmp/${createHash("sha256").update(cwd).digest("hex")}/chats/session-2.json`, gemini),
    ];
  });
  expect(findProjectTranscripts("/work/app", { HOME: home }).sort()).toEqual(expectedFiles.sort());
});
