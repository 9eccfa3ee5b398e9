import { execFileSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createShopProject, writeFileTree } from "../support/scope-project.ts";

function snapshotDirectory(directory, contentByPath = new Map()) {
  for (const name of readdirSync(directory)) {
    const path = join(directory, name);
    const stats = lstatSync(path);
    if (!stats.isDirectory())
      contentByPath.set(path, stats.isSymbolicLink() ? readlinkSync(path) : readFileSync(path, "hex"));
    else if (name !== ".git") snapshotDirectory(path, contentByPath);
  }
  return contentByPath;
}

// The commands use GNU-specific options, so the test runs only on Linux.
test
  .skipIf(process.platform !== "linux")
  .each([
    "cp -r app/pay docs; cp -r keys fresh; cp -r docs/intro.md db/*.sql tools",
    "cp -r services/. tools && mv keys docs && mv README.md READ.md",
    "rm -r app/pay services; rm -f tools/*",
    "echo new >> app/pay/secrets; echo new > app/pay/schema/../top.txt",
    'for f in db/*.sql docs/*; do mv "$f" "${f%.*}.txt"; done',
    "touch spec/{a,b}{1..2}.ts 'x{a,b}' \"docs/\"{c,'d e'}.md",
    "find . -path ./node_modules -prune -o -name .git -prune -o -type f \\( -name '*.js' -o -name '0*' \\) -print | xargs rm",
    "find app -maxdepth 2 -type f ! -name 'ta?.*' -delete",
    "grep -rl 'legacyFee\\|formatTotal' app | xargs sed -i.orig 's/(/[/'",
    'mkdir -p out/a && cd out && cp ../db/00[1].sql a && (cd a; touch b); d=$PWD; cd ..; touch "$d/c"',
    'copy() { local to=$1; shift; cp "$@" "$to"; }; copy tools db/*.sql',
    'create() { touch "$1"; }; create first.txt; create second.txt',
    "tar czf db.tgz db; gzip docs/intro.md; sort -o sorted .env; dd if=.env of=copy status=none",
    "git apply fixes/db.diff && git mv tools docs && git rm -rq keys",
    "git reset -q --hard",
    "git checkout -q -- .",
    "cd docs && git restore .",
    "git stash -q -u",
    "git clean -fdq",
    "git clean -fq",
    "git diff --name-only | xargs rm",
  ])("predicts exactly what bash changes: %s", (command) => {
  const shop = createShopProject({ git: true });
  onTestFinished(shop.removeProject);
  writeFileTree(shop.root, {
    "docs/intro.md": "edited\n",
    "app/main.ts": "edited\n",
    "draft.md": "x",
    "new/a.md": "x",
  });
  const { writes, opaque } = shop.analyzeToolCall("Bash", { command });
  const before = snapshotDirectory(shop.root);
  const identity = { GIT_AUTHOR_NAME: "a", GIT_COMMITTER_NAME: "a", EMAIL: "a@example.com" };
  execFileSync("bash", ["--norc", "-c", command], { cwd: shop.root, env: { PATH: process.env.PATH, ...identity } });
  const after = snapshotDirectory(shop.root);
  const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
    (path) => before.get(path) !== after.get(path),
  );
  expect(changed).not.toEqual([]);
  expect(writes.flatMap(({ path, kind }) => (kind ? [] : path)).sort()).toEqual(changed.sort());
  expect(opaque).toBe(false);
});
