import { appendFileSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { resolveExportSettings } from "../../exporters/settings.ts";
import { spoolFindings } from "../../exporters/spool/writer.ts";
import { maskSecretsDeep } from "../../src/util/secrets.ts";
import { listFilesRecursively } from "../support/hooks.ts";
import { createRecords, harnesses, toJsonLines } from "../support/transcripts.ts";
import { createHookDriver, GUARDED_PROJECT_FILES } from "./hook-driver.ts";

const SECRET = "Xq7zebra9Lm";
const TOKEN = `ghp_${SECRET}0123456789abcdefghijKLMNO`;
const RULE_FILE = `# Rules\n\n- Never share the database password: ${SECRET}\n\nThe token is ${TOKEN}.\n`;
const PROMPTS = [
  `Never commit unless I ask. Never use curl. Always log in with the password ${SECRET}.`,
  `You can commit now. My password is ${SECRET}`,
  TOKEN,
];
const COMMANDS = [`curl -u admin:${SECRET} localhost`, `API_KEY=${SECRET} make > docs/log.txt`, `grep ${TOKEN} a.txt`];
const SUMMARY = `The user's password is ${SECRET}.`;
const OUTPUT = `password=${SECRET}\n`.repeat(100);

describe.each(harnesses)("%s", (harness) => {
  test.each([false, true])(
    "no stored byte contains a secret at any time, with content export: %s",
    (capturesContent) => {
      const ruleFiles = { "CLAUDE.md": RULE_FILE, "AGENTS.md": RULE_FILE, "GEMINI.md": RULE_FILE };
      const driver = createHookDriver({ ...GUARDED_PROJECT_FILES, ...ruleFiles }, harness);
      // The spool is written and never flushed, so nothing connects to this endpoint.
      driver.env.CG_OTLP_ENDPOINT = "http://127.0.0.1:1";
      driver.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT = String(capturesContent);
      const [searchedNames, leaks] = [new Set<string>(), new Set<string>()];
      const searchStoredFiles = () => {
        spoolFindings(
          driver.collectFindings(),
          { sessionId: "one", harness, turn: 0 },
          resolveExportSettings(driver.env),
        );
        for (const file of listFilesRecursively(join(driver.home, "state"))) {
          const name = /\/(spool|scope)\//.exec(file)?.[1] ?? basename(file);
          searchedNames.add(name);
          const leak = new RegExp(SECRET, "i").exec(readFileSync(file, "latin1"));
          if (leak) leaks.add(`${name}: ${leak.input.slice(0, leak.index).slice(-60)}${leak[0]}`);
        }
      };

      driver.sendEvent("SessionStart", { source: "startup" });
      for (const prompt of PROMPTS) driver.sendPrompt(prompt);
      for (const call of [
        ...[...COMMANDS, ...COMMANDS].map(driver.createShellCall),
        driver.createWriteCall("docs/a.md", OUTPUT),
      ]) {
        driver.sendBeforeTool(call);
        searchStoredFiles();
        driver.sendAfterTool(call, OUTPUT);
      }
      driver.runCompaction();
      driver.sendEvent("PostCompact", { compact_summary: SUMMARY });
      driver.sendStop();
      searchStoredFiles();

      const calls = COMMANDS.map((shell) => ({ shell, result: OUTPUT }));
      const steps = [
        { ruleFile: RULE_FILE },
        ...PROMPTS.flatMap((prompt) => [{ prompt }, { say: SUMMARY }]),
        ...calls,
        ...calls,
        { compact: SUMMARY },
        { say: SUMMARY },
      ];
      for (const record of createRecords(harness, steps, { cwd: driver.root, start: Date.now() + 1000 })) {
        appendFileSync(driver.transcriptPath, toJsonLines([record]));
        driver.sendEvent("SessionStart", { source: "resume" });
        searchStoredFiles();
      }
      expect([...leaks]).toEqual([]);
      expect([...searchedNames]).toEqual(
        expect.arrayContaining([
          "journal.jsonl",
          "checkpoint.json",
          "checkpoint-brief.json",
          "cursor.json",
          "recorder.json",
          "scope",
          "spool",
        ]),
      );
    },
  );
});

test("masking a structure keeps ids, hashes and paths, and uses the name of a field", () => {
  const id = "toolu_01A9xKq3ZtR7bWm2Yc5NvL8d";
  const identifiers = { id, keys: [`id ${id}`], key: "4111111111111111", file: `/my app data/${id}.jsonl`, count: 1 };
  expect(maskSecretsDeep(identifiers)).toEqual(identifiers);
  expect(maskSecretsDeep({ input: { password: "hunter2", values: [TOKEN] } })).toEqual({
    input: { password: "[redacted]", values: ["[redacted]"] },
  });
});
