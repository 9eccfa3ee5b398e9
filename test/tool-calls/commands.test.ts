import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { createShopProject } from "../support/scope-project.ts";

describe.each([
  ["a git repository", true],
  ["a directory without git", false],
])("common commands in %s", (_, git) => {
  const shop = createShopProject({ git });
  afterAll(shop.removeProject);

  test.each(["allow", "ask", "deny"])("%s", (expected) => {
    const commands = readFileSync(join(import.meta.dirname, "fixtures", `${expected}.txt`), "utf8")
      .split("\n")
      .filter((line) => line && !line.startsWith("#"));
    const mismatches = commands.flatMap((line) => {
      const input = { command: line.replaceAll("⏎", "\n").replaceAll("$ROOT", shop.root) };
      const decision = shop.getDecision("Bash", input);
      return decision === expected
        ? []
        : `${line} → ${decision} ${shop.evaluateToolCall("Bash", input).map(({ path }) => path)}`;
    });
    expect(commands.length).toBeGreaterThan(50);
    expect(mismatches).toEqual([]);
  });
});
