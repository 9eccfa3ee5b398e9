import { afterAll, describe, expect, test } from "vitest";
import { createOfflineWorkspace } from "../../src/project/offline-workspace.ts";
import { Scope } from "../../src/scope/scope.ts";
import { analyzeCall } from "../../src/tool-calls/analyze-call.ts";
import { toProjectPath } from "../../src/tool-calls/workspace.ts";
import { contract, createShopProject } from "../support/scope-project.ts";

const shop = createShopProject();
afterAll(shop.removeProject);

const createPatch = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
const toProjectPaths = (paths) => paths.map((path) => toProjectPath(path, shop.project.workspace));
const getWrittenPaths = (name, input) =>
  toProjectPaths(shop.analyzeToolCall(name, input).writes.map(({ path }) => path));

test.each([
  ["Write", { file_path: `${shop.root}/a.ts` }, ["a.ts"]],
  ["NotebookEdit", { notebook_path: "a.ipynb" }, ["a.ipynb"]],
  ["Edit", { filePath: "app\\pay\\tax.ts" }, ["app/pay/tax.ts"]],
  ["Write", { file_path: "app/[id]/*.ts" }, ["app/[id]/*.ts"]],
  ["Write", { file_path: "app/pay/schema/../a.ts" }, ["a.ts", "app/pay/a.ts"]],
  ["replace", { file_path: "app/pay/secrets", old_string: "a" }, [".env"]],
  ["writeFile", '{"path":"a.ts"}', ["a.ts"]],
  ["write_file", { path: `file://${shop.root}/docs/road%20map.md` }, ["docs/road map.md"]],
  ["str_replace_based_edit_tool", { command: "create", path: "a.ts" }, ["a.ts"]],
  ["str_replace_based_edit_tool", { command: "view", path: "a.ts" }, []],
  ["mcp__filesystem__edit_file", { path: "a.ts", edits: [] }, ["a.ts"]],
  ["mcp__filesystem__edit_file", { path: "a.ts", dryRun: true }, []],
  ["mcp__filesystem__move_file", { source: "keys", destination: "old" }, ["keys/site.pem", "old/site.pem"]],
  ["mcp_my_files_write_file", { path: "a.ts" }, ["a.ts"]],
  ["mcp__github__delete_file", { owner: "a", repo: "b", path: ".env" }, [".env"]],
  ["write_file", { path: "a.ts", dryRun: true }, ["a.ts"]],
  ["delete_file", { target_file: "keys" }, ["keys/site.pem"]],
  ["apply_patch", { command: createPatch("*** Add File: a", "+x", "*** Delete File: b") }, ["a", "b"]],
  ["apply_patch", createPatch("*** Update File: a", "*** Move to: b c").replaceAll("\n", "\r\n"), ["a", "b c"]],
  ["apply_patch", { operation: { type: "update_file", path: "a", diff: "@@" } }, ["a"]],
  ["apply_patch", { patch: '--- "a/\\346\\246\\202"\n+++ "b/\\346\\246\\202"\n@@ -1 +1 @@' }, ["概"]],
  ["shell", { command: ["bash", "-lc", "touch a"], workdir: "db" }, ["db/a"]],
  ["shell", { command: ["apply_patch", createPatch("*** Add File: a")] }, ["a"]],
  ["shell", { command: ["echo", "x", ">", "a"] }, []],
  ["shell", { action: { commands: ["touch a", "touch b"] } }, ["a", "b"]],
  ["local_shell", { action: { command: ["touch", "a"], working_directory: "db" } }, ["db/a"]],
  ["exec_command", { cmd: "touch a", workdir: `${shop.root}/db` }, ["db/a"]],
  ["run_shell_command", { command: "touch a", dir_path: "db" }, ["db/a"]],
  ["run_command", { command: "touch", args: ["a b"] }, ["a b"]],
  ["exec", 'const r = await tools.exec_command({ cmd: "touch a", workdir: "db" }); text(r.output);', ["db/a"]],
  ["exec", `const p = \`${createPatch("*** Add File: a")}\`;\ntext(await tools.apply_patch(p));`, ["a"]],
  ["exec", `await tools.apply_patch(${JSON.stringify(createPatch("*** Add File: a").split("\n"))}.join("\\n"))`, ["a"]],
  ["exec", 'for (const cmd of ["touch a", "touch b"]) await tools.exec_command({ cmd });', ["a", "b"]],
  ["exec", 'await Promise.all([tools.exec_command({"cmd":"ls"}), tools.exec_command({"cmd":"touch a"})])', ["a"]],
  ["exec", "text(\"tools.exec_command({ cmd: 'touch a' })\")", []],
  ["mcp__ide__executeCode", { code: "open('a', 'w')" }, ["a"]],
  ["send_email", { path: ".env", command: "rm .env" }, []],
])("%s %j", (name, input, expected) => expect(getWrittenPaths(name, input)).toEqual(expected));

test.each([
  ["Read", { file_path: "a.ts" }, ["a.ts"]],
  ["mcp__filesystem__read_multiple_files", { paths: ["a", "b"] }, ["a", "b"]],
  ["read_many_files", { include: ["db/*.sql"] }, ["db/001.sql", "db/002.sql"]],
  [
    "Bash",
    { command: "cd db && sed -n '1,9p' a; head -n 5 b; tail -5 c; nl -ba d | sed -n 1p" },
    ["db/a", "db/b", "db/c", "db/d"],
  ],
  ["Bash", { command: "cat a > /tmp/b; x=$(cat b); grep x c; wc -l d; cat b" }, ["b"]],
])("reads of %s %j", (name, input, expected) =>
  expect(toProjectPaths(shop.analyzeToolCall(name, input).reads)).toEqual(expected),
);

test("commands include the programs that wrappers execute", () => {
  const { commands } = shop.analyzeToolCall("Bash", { command: "A=1 sudo /bin/sh -c 'git push -f \"$R\" | cat'" });
  expect(commands.map(({ program }) => program)).toEqual(["sudo", "sh", "git", "cat"]);
  expect(commands[2].args).toEqual(["push", "-f", "…"]);
});

test.each([
  ["npm run build", true],
  ["python3 tool.py", true],
  ["./scripts/install", true],
  ['echo x > "$OUT"', true],
  ["if then (", true],
  ["echo ls > /tmp/cg-a.sh; echo make >> /tmp/cg-a.sh; sh /tmp/cg-a.sh", true],
  ["git status && rg x | head -3 > a.txt", false],
  ["find . -name '*.ts' | xargs wc -l", false],
])("%s: opaque is %s", (command, opaque) => expect(shop.analyzeToolCall("Bash", { command }).opaque).toBe(opaque));

describe("on Windows", () => {
  const workspace = createOfflineWorkspace("c:\\Users\\dev\\shop");
  const scope = new Scope({ contract }, workspace);
  const getWriteZones = (name, input) =>
    scope.evaluateEffects(analyzeCall({ id: "1", name, input }, workspace)).map(({ zone }) => zone);

  test.each([
    "C:\\Users\\dev\\shop\\db\\a.sql",
    "c:/users/DEV/shop/DB/a.sql",
    "/c/Users/dev/shop/db/a.sql",
    "\\\\?\\C:\\Users\\dev\\shop\\db\\a.sql",
    "app\\pay\\..\\..\\.env",
    ".env::$DATA",
    ".env. ",
  ])("%s is protected", (file_path) => expect(getWriteZones("Write", { file_path })).toEqual(["protected"]));

  test.each([
    ["Set-Content -Path .\\db\\a.sql -Value 'x'", ["protected"]],
    ["(Get-Content .env) -replace 'a','b' | Set-Content .env", ["protected"]],
    ["@'\nit's > .env\n'@ | Out-File -Encoding utf8 APP\\pay\\a.ts", ["allowed"]],
    ["Remove-Item -Recurse -Force docs, db", ["outside", "protected"]],
    ['$p = ".env"; if (Test-Path $p) { Remove-Item $p }', ["protected"]],
    ["Copy-Item .env -Destination $env:TEMP\\env", []],
    ["Move-Item app\\pay\\a.ts app\\web\\a.ts", ["allowed", "outside"]],
    ['[IO.File]::WriteAllText(".env", "x")', ["protected"]],
    ["Get-Content .env 2>$null | Select-String x", []],
    ["Remove-Item db -WhatIf", []],
  ])("%s", (command, expected) => {
    expect(getWriteZones("PowerShell", { command })).toEqual(expected);
    expect(getWriteZones("shell", { command: ["powershell.exe", "-NoProfile", "-Command", command] })).toEqual(
      expected,
    );
  });
});

test("without a disk, the cached effects of a command depend on its working directory", () => {
  const workspace = createOfflineWorkspace("/shop");
  const getWritePath = (cwd, workdir) =>
    analyzeCall({ id: "1", name: "shell", input: { command: "touch a", workdir }, cwd }, workspace).writes[0].path;
  expect([
    getWritePath("/shop"),
    getWritePath("/shop/db"),
    getWritePath("/shop", "app"),
    getWritePath("/shop"),
  ]).toEqual(["/shop/a", "/shop/db/a", "/shop/app/a", "/shop/a"]);
});
