import { chmodSync, existsSync, readFileSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { parseSince } from "../../src/cli/since.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { createTranscript } from "../support/transcripts.ts";

const HOUR_MS = 3_600_000;
const createSession = (id: string, start: number) =>
  createTranscript("claude-code", [{ prompt: "Hello" }, { say: "Hi." }], { id, start });

describe("--since", () => {
  test.each([
    ["30m", 0.5],
    ["12h", 12],
    ["7d", 168],
    ["2 weeks", 336],
  ])("%s is %d hours ago", (value, hours) => {
    // A duration in days can cross a change of the UTC offset.
    expect(Math.abs((Date.now() - parseSince(value)) / HOUR_MS - hours)).toBeLessThan(hours < 24 ? 0.1 : 1.1);
  });

  test("a date is local midnight, and a time can have an offset", () => {
    expect(parseSince("2026-03-05")).toBe(new Date(2026, 2, 5).getTime());
    expect(parseSince("2026-03-05T10:00+02:00")).toBe(Date.UTC(2026, 2, 5, 8));
  });

  test.each(["", "7", "-1d", "2026-02-30", "soon"])("%j is rejected", (value) => {
    expect(() => parseSince(value)).toThrow("Expected a date");
  });

  test("an old file is not parsed, and an old session in a new file is left out", async () => {
    const cwd = createTemporaryDirectory({
      "rollout-old.jsonl": "not a transcript\n",
      "copied.jsonl": createSession("copied", Date.now() - 100 * HOUR_MS),
      "new.jsonl": createSession("new", Date.now() - HOUR_MS),
    });
    utimesSync(join(cwd, "rollout-old.jsonl"), 1000, 1000);
    const result = await runCli(["audit", ".", "--json", "--since", "2d"], { cwd });
    expect(result).toMatchObject({ code: 0, stderr: "" });
    expect(JSON.parse(result.stdout).sessions).toMatchObject([{ id: "new" }]);
    expect(await runCli(["audit", ".", "--since", "5m"], { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("no session was active since"),
    });
  });
});

describe.runIf(process.platform === "linux")("--open", () => {
  const createProject = () => createTemporaryDirectory({ "session.jsonl": createSession("one", 1) });

  test.each([[[]], [["--html", "my report; $HOME.html"]]])(
    "passes the report to the opener, with %j",
    async (flags) => {
      const cwd = createProject();
      const bin = createTemporaryDirectory({ "xdg-open": `#!/bin/sh\nprintf '%s\\n' "$@" > "$0.log"\n` });
      chmodSync(join(bin, "xdg-open"), 0o755);
      expect((await runCli(["audit", ".", "--open", ...flags], { cwd, env: { PATH: bin } })).code).toBe(0);
      const logFile = join(bin, "xdg-open.log");
      await expect.poll(() => existsSync(logFile) && readFileSync(logFile, "utf8")).toMatch(/^file:.*\n$/);
      const file = fileURLToPath(readFileSync(logFile, "utf8").trim());
      expect(file.endsWith(flags[1] ?? "state/report.html")).toBe(true);
      expect(readFileSync(file, "utf8")).toContain('id="data-0"');
      expect(statSync(file).mode & 0o077).toBe(0);
    },
  );

  test("a missing opener is a warning", async () => {
    const cwd = createProject();
    expect(await runCli(["audit", ".", "--open"], { cwd, env: { PATH: cwd } })).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("could not open"),
    });
  });
});
