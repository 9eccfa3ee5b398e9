import { renameSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { findChangedFiles, snapshotFiles } from "../../src/project/changes.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { createScopeEvaluator, createShopProject, runGit, writeFileTree } from "../support/scope-project.ts";

async function detectChanges(modifyFiles, { git = true, before: prepareFiles = (_root) => {} } = {}) {
  const { root, project, removeProject } = createShopProject({ git });
  onTestFinished(removeProject);
  prepareFiles(root);
  const snapshot = JSON.parse(JSON.stringify(snapshotFiles(project)));
  // File timestamps have a granularity of several milliseconds, so wait until they exceed the snapshot time.
  await setTimeout(20);
  modifyFiles(root);
  return findChangedFiles(project, snapshot).paths.map((path) => relative(root, path));
}

const removeFiles = (root, ...names) => names.map((name) => rmSync(join(root, name)));

test.each([true, false])("finds written files, ignored protected ones, and no excluded ones (git: %s)", async (git) => {
  const modifyFiles = (root) => {
    writeFileTree(root, { ".env": "new\n", "README.md": "new\n", "docs/new/a.md": "", "dist/main.js": "new" });
    removeFiles(root, "services/mail/.env");
  };
  expect(await detectChanges(modifyFiles, { git })).toEqual([
    ".env",
    "README.md",
    "docs/new/a.md",
    "services/mail/.env",
  ]);
});

test("omits changes made before the snapshot", async () => {
  const prepareFiles = (root) => {
    writeFileTree(root, { "README.md": "mine\n", "db/001.sql": "mine\n" });
    removeFiles(root, "db/002.sql", "docs/intro.md");
  };
  expect(
    await detectChanges((root) => removeFiles(root, "db/seed.py", "tools/run.sh"), { before: prepareFiles }),
  ).toEqual(["db/seed.py", "tools/run.sh"]);
});

test("omits ignored files, and tracked files saved with identical content", async () => {
  const prepareFiles = (root) => writeFileTree(root, { ".git/info/exclude": "*.log\n" });
  expect(
    await detectChanges((root) => writeFileTree(root, { "a.log": "x", "db/001.sql": "old\n" }), {
      before: prepareFiles,
    }),
  ).toEqual([]);
});

test("finds a change that the same call committed", async () => {
  const modifyFiles = (root) => {
    writeFileTree(root, { "db/001.sql": "new\n", "README.md": "new\n" });
    runGit(root, "commit", "-qam", "Change");
  };
  expect(await detectChanges(modifyFiles)).toEqual(["README.md", "db/001.sql"]);
});

test("finds the changes in a project that is too large to traverse", async () => {
  const prepareFiles = (root) =>
    writeFileTree(root, {
      ...Object.fromEntries(Array.from({ length: 2100 }, (_, n) => [`f${n}`, ""])),
      "deploy/prod/.env": "",
    });
  const modifyFiles = (root) => {
    writeFileTree(root, { "services/mail/.env": "new\n", "README.md": "new\n", "dist/main.js": "new" });
    removeFiles(root, "db/001.sql", "deploy/prod/.env", "tools/run.sh");
  };
  expect(await detectChanges(modifyFiles, { before: prepareFiles })).toEqual([
    "README.md",
    "db/001.sql",
    "deploy/prod/.env",
    "services/mail/.env",
    "tools/run.sh",
  ]);
});

test.each([true, false])("finds any change among 600 untracked protected files (git: %s)", async (git) => {
  const names = Array.from({ length: 600 }, (_, index) => `hosts/${index}/.env`).sort();
  const prepareFiles = (root) => writeFileTree(root, Object.fromEntries(names.map((name) => [name, ""])));
  const modifyFiles = (root) => {
    writeFileTree(root, { [names[597]]: "new\n" });
    removeFiles(root, names[598]);
    renameSync(join(root, names[599], ".."), join(root, "moved"));
  };
  expect(await detectChanges(modifyFiles, { git, before: prepareFiles })).toEqual([...names.slice(597), "moved/.env"]);
});

test("finds the files of a directory that replaces one with the same ctime", async () => {
  const root = createTemporaryDirectory({ "constraintguard.json": { scope: { protectedPaths: ["**/*.pem"] } } });
  const { project } = createScopeEvaluator(root);
  writeFileTree(root, { "live/keys/old.pem": "", "next/keys/new.txt": "" });
  // A rename sets the `ctime` of both directories.
  renameSync(join(root, "live/keys/old.pem"), join(root, "next/keys/new.pem"));
  await setTimeout(25);
  const snapshot = snapshotFiles(project);
  rmSync(join(root, "live"), { recursive: true });
  renameSync(join(root, "next"), join(root, "live"));
  expect(findChangedFiles(project, snapshot).paths).toContain(join(root, "live/keys/new.pem"));
});

test("a state directory inside the project is protected and is not reported as changed", async () => {
  const root = createTemporaryDirectory({ "constraintguard.json": {} });
  const { project, getDecision } = createScopeEvaluator(root, { CG_HOME: join(root, "cg") });
  const snapshot = snapshotFiles(project);
  await setTimeout(20);
  writeFileTree(root, { "cg/state/journal": "", a: "" });
  expect(findChangedFiles(project, snapshot).paths).toEqual([join(root, "a")]);
  expect(getDecision("Write", { path: "cg/state/journal" })).toBe("deny");
});
