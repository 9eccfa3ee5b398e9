import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";

const files = {
  "constraintguard.json": { constraints: ["Never force-push."] },
  "task.json": { allowedPaths: ["src/**"] },
  "set.json": Buffer.from('\ufeff[{"id":"a","text":"A","severity":"must"}]', "utf16le"),
  "caps.json": { max_tokens: 1 },
  "reads.json": [{ path: "a", tokens: 1 }],
  "rules.md": "```constraints\r\nmust: A\r\n```\r\n",
};

test("detects each kind of file", async () => {
  const cwd = createTemporaryDirectory(files);
  const { stdout, code } = await runCli(["validate", ...Object.keys(files), "--json"], { cwd });
  expect(code).toBe(0);
  const kinds = JSON.parse(stdout).files.map((file) => file.holds.split(" ")[0]);
  expect(kinds).toEqual(["policy", "contract", "constraint", "budget", "read", "document"]);
  expect((await runCli(["validate"], { cwd })).stdout).toContain("policy with 1 rule");
});

test.each([
  ['{\n  "constraints": ["secret" "x"]\n}', /bad\.json:2:28: .*missing comma/],
  ['{"scope": {"protectedPath": ["secret"]}}', /scope has the unknown key "protectedPath"/],
  [
    '{"constraints": [{"text": "secret", "check": {"action": "deny"}}]}',
    /constraints\[0\] has a check with no condition/,
  ],
  ['[{"id": "a", "text": "secret", "severity": "may"}]', /bad\.json: .*severity/],
  [JSON.stringify({ scope: { protectedPaths: ["*a".repeat(20)] } }), /over the limit/],
  ['{"constraints": ["secret"], "constraints": []}', /bad\.json:1:29: .*duplicate key/],
  ['{"constraints": [{"id": "secret"}]}', /constraints\[0\] needs the key "text"/],
  ["", /empty/],
  [Buffer.from('["secret é"]', "latin1"), /Save it as UTF-8/],
])("reports the error without quoting the file content: %s", async (content, message) => {
  const { stderr, code } = await runCli(["validate", "bad.json"], {
    cwd: createTemporaryDirectory({ "bad.json": content }),
  });
  expect(code).toBe(1);
  expect(stderr).toMatch(message);
  expect(stderr).not.toContain("secret");
});

test("the default files include salacia-guard's config", async () => {
  const cwd = createTemporaryDirectory({ ".salacia/contract.json": {}, ".salacia/config.json": { enabled: "no" } });
  expect(await runCli(["validate"], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("enabled must"),
  });
});

test("JSON after a comment is parsed as JSON, regardless of the file extension", async () => {
  const { stdout } = await runCli(["validate", "policy"], { cwd: createTemporaryDirectory({ policy: "// ours\n{}" }) });
  expect(stdout).toContain("valid policy");
});

test("prints the usage and the version, and suggests a command for a misspelled one", async () => {
  expect(await runCli([])).toMatchObject({ code: 0, stdout: expect.stringContaining("Usage: cg") });
  expect((await runCli(["--version"])).stdout.trim()).toBe(JSON.parse(readFileSync("package.json", "utf8")).version);
  expect(await runCli(["adit"])).toMatchObject({ code: 1, stderr: expect.stringContaining("audit") });
});
