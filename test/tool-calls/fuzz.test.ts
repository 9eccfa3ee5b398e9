import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { createShopProject } from "../support/scope-project.ts";

const shop = createShopProject();
afterAll(shop.removeProject);

const settings = { seed: Number(process.env.FUZZ_SEED ?? 7), numRuns: Number(process.env.FUZZ_RUNS ?? 1500) };
const commands = ["allow", "ask", "deny"]
  .flatMap((name) => readFileSync(join(import.meta.dirname, "fixtures", `${name}.txt`), "utf8").split("\n"))
  // Omit commands with absolute, home or parent paths, because analyzing them would list directories outside the
  // project.
  .filter((line) => !/(?:^|[\s"'=])[/~]|\.\./.test(line))
  .map((line) => line.replaceAll("⏎", "\n"));
const specialTokens = [
  ..."'\"`$(){}[]<>|&;*?\\\n\0 =#%",
  "$(",
  "${",
  "<<",
  "\ufdd0",
  "\ufdd3",
  "\ud800",
  "--",
  "__proto__",
];
const mutatedCommands = fc
  .tuple(
    fc.constantFrom(...commands),
    fc.array(fc.tuple(fc.nat(200), fc.nat(8), fc.constantFrom("", ...specialTokens, ...commands.slice(0, 40))), {
      maxLength: 4,
    }),
  )
  .map(([command, edits]) =>
    edits.reduce((text, [offset, deleteCount, insertedText]) => {
      const index = offset % (text.length + 1);
      return text.slice(0, index) + insertedText + text.slice(index + deleteCount);
    }, command),
  );

function expectValidEffects(name, input) {
  const effects = shop.analyzeToolCall(name, input);
  for (const path of [...effects.reads, ...effects.writes.map((write) => write.path)]) {
    expect(path).toMatch(/^(?:\/|[a-z]:)[^\ufdd0-\ufdd4]*$/i);
  }
  expect(() => shop.project.scope.evaluateEffects(effects)).not.toThrow();
}

test("mutated commands, patches and scripts yield absolute paths and do not throw", { timeout: 600_000 }, () => {
  const tools = fc.constantFrom("Bash", "Bash", "Bash", "PowerShell", "apply_patch", "exec", "python");
  fc.assert(fc.property(tools, mutatedCommands, expectValidEffects), settings);
});

test("arbitrary tool arguments do not throw", { timeout: 600_000 }, () => {
  const tools = fc.constantFrom("Write", "Read", "shell", "apply_patch", "move_file", "exec", "constructor");
  const keys = fc.constantFrom("command", "path", "action", "operation", "source", "destination", "workdir", "input");
  const inputs = fc.oneof(fc.anything(), fc.dictionary(keys, fc.anything()));
  fc.assert(fc.property(tools, inputs, expectValidEffects), settings);
});

test.each([
  ["nested substitutions", `echo ${"$(".repeat(50_000)}`],
  ["nested groups", `${"( ".repeat(500)}ls${" )".repeat(500)}`],
  ["doubling variables", `a=xx; ${"a=$a$a; ".repeat(60)} touch $a`],
  ["multiplying braces", `touch ${"{a,b}".repeat(60)}`],
  ["nested loops", `${"for i in {1..99}; do ".repeat(6)} : $i; ${"done; ".repeat(6)}`],
  [
    "doubling functions",
    `f0() { ls; }; ${Array.from({ length: 40 }, (_, n) => `f${n + 1}() { f${n}; f${n}; };`).join("")} f40`,
  ],
  ["nested wrappers", `${"env ".repeat(50_000)}ls`],
  ["recursive scripts", "echo 'sh /tmp/cg-a; sh /tmp/cg-a' > /tmp/cg-a; sh /tmp/cg-a"],
  ["nested inline code", `node -e 'open(${"[".repeat(100_000)}'`],
])("%s that exceed the limits mark the call as opaque and preserve earlier writes", (_, rest) => {
  const input = { command: `rm .env\n${rest}` };
  expect(shop.analyzeToolCall("Bash", input).opaque).toBe(true);
  expect(shop.getDecision("Bash", input)).toBe("deny");
});
