import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTemporaryDirectory, executable, runCli } from "../support/cli.ts";

function setAge(file: string, days: number) {
  const time = new Date(Date.now() - days * 86_400_000);
  utimesSync(file, time, time);
}

function createHome() {
  const home = createTemporaryDirectory({
    "state/sessions/old/journal.jsonl": "",
    "state/sessions/new/journal.jsonl": "",
    "state/scope/project/2020-01-01.jsonl": "",
    "state/unrelated.txt": "",
    "config.json": {},
  });
  setAge(join(home, "state/sessions/old/journal.jsonl"), 90);
  const listEntries = (directory: string) => readdirSync(join(home, "state", directory));
  return {
    home,
    listEntries,
    runCommand: (...args: string[]) => runCli(args, { input: "{}", env: { CG_HOME: home } }),
  };
}

test.each([["status"], ["--version"], ["validate", "absent.json"]])("cg %s enforces retention", async (...args) => {
  const { listEntries, runCommand } = createHome();
  await runCommand(...args);
  expect([listEntries("sessions"), listEntries("scope/project")]).toEqual([["new"], ["2020-01-01.summary.json"]]);
});

test("retention runs once a day, and neither in a hook nor in a dry run", async () => {
  const { home, listEntries, runCommand } = createHome();
  await runCommand("hook");
  await runCommand("uninstall", "--purge", "--dry-run");
  expect(listEntries("sessions")).toEqual(["new", "old"]);
  await runCommand("--version");
  setAge(join(home, "state/sessions/new/journal.jsonl"), 31);
  await runCommand("--version");
  expect(listEntries("sessions")).toEqual(["new"]);
  setAge(join(home, "state/retention"), 1);
  await runCommand("--version");
  expect(listEntries("sessions")).toEqual([]);
});

test("uninstall deletes the stored state only with --purge, and keeps other files", async () => {
  const { home, listEntries, runCommand } = createHome();
  expect((await runCommand("uninstall")).stderr).toContain("--purge");
  expect(listEntries("sessions")).toEqual(["new"]);
  await runCommand("uninstall", "--purge");
  expect([listEntries(""), existsSync(join(home, "config.json"))]).toEqual([["unrelated.txt"], true]);
});

test.skipIf(process.platform !== "linux").each([
  ["y", false],
  ["", true],
])("on a terminal, uninstall asks, and the answer %j keeps the state: %s", (answer, isKept) => {
  const { home } = createHome();
  // `script` runs the command in a pseudoterminal.
  const { stdout } = spawnSync("script", ["-qec", `'${process.execPath}' '${executable}' uninstall`, "/dev/null"], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, CG_HOME: home },
    input: `${answer}\n`,
    encoding: "utf8",
  });
  expect([stdout.includes("[y/N]"), existsSync(join(home, "state/sessions"))]).toEqual([true, isKept]);
});
