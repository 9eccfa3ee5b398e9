import { Command } from "commander";
import { expect, test } from "vitest";
import { registerSubcommands } from "../../src/cli/command-tree.ts";
import { COMMANDS } from "../../src/cli/commands/index.ts";
import { runCli } from "../support/cli.ts";

test.each([
  [["audit", "rules"], ["audit"]],
  [["help", "audit"], ["audit"]],
  [["rules", "add", "list"], ["add"]],
  [["rules", "help", "add"], ["add"]],
  [["rules", "--", "add"], ["add"]],
  [["rules", "--json"], ["list"]],
  [["rules", "toString"], ["list"]],
  [["--help"], []],
])("%j loads only the modules %j", async (args, expectedNames) => {
  const loadedNames = [];
  const createEntry = (name) => ({ summary: name, loadModule: async () => void loadedNames.push(name) });
  const rules = {
    summary: "rules",
    subcommands: { list: createEntry("list"), add: createEntry("add") },
    defaultSubcommand: "list",
  };
  await registerSubcommands(new Command("cg"), { subcommands: { audit: createEntry("audit"), rules } }, args);
  expect(loadedNames).toEqual(expectedNames);
});

const commandPaths = Object.entries(COMMANDS).flatMap(([name, { subcommands = {} }]) => [
  name,
  ...Object.keys(subcommands).map((subcommand) => `${name} ${subcommand}`),
]);

test.each(commandPaths)("cg %s --help prints its usage", async (path) => {
  const { code, stdout } = await runCli([...path.split(" "), "--help"]);
  expect([code, stdout]).toEqual([0, expect.stringContaining(`Usage: cg ${path} `)]);
});
