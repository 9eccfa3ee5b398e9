import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { loadProject } from "../../src/project/project.ts";
import { analyzeCall } from "../../src/tool-calls/analyze-call.ts";

export const contract = {
  taskId: "fix-rounding",
  allowedPaths: ["app/pay/**", "spec/pay/**"],
  softAllowedPaths: ["app/settings*.ts"],
  excludedPaths: ["node_modules/**", ".git/**", "dist/**"],
  protectedPaths: [".env", ".env.*", "*.pem", "db/**"],
  maxFilesChanged: 10,
  generatedAt: 1_800_000_000_000,
};

const createUnifiedDiff = (name) => `--- a/${name}\n+++ b/${name}\n@@ -1 +1 @@\n-old\n+new\n`;
const defaultFileNames = `.env .env.local README.md package.json app/main.ts app/settings.ts app/pay/tax.ts app/pay/cart.ts
  app/web/page.ts app/web/view.py app/payroll/run.ts spec/pay/tax.test.ts db/001.sql db/002.sql db/seed.py dist/main.js
  docs/intro.md docs/概要.md keys/site.pem node_modules/pad/index.js services/mail/.env services/mail/send.ts tools/run.sh`;

const files = {
  ...Object.fromEntries([...defaultFileNames.split(/\s+/), "docs/road map.md"].map((name) => [name, "old\n"])),
  "app/pay/fee.ts": "legacyFee()\n",
  "app/web/total.ts": "formatTotal()\n",
  "fixes/db.diff": createUnifiedDiff("db/001.sql"),
  "fixes/tax.diff": createUnifiedDiff("app/pay/tax.ts"),
  "fixes/list.txt": "db/001.sql\n",
  ".gitignore": ".env\n.env.local\nnode_modules\ndist\n.constraintguard\n",
  ".constraintguard/contract.json": JSON.stringify(contract),
};
const links = { "app/pay/secrets": "../../.env", "app/pay/schema": "../../db" };

export function runGit(cwd: string, ...args: string[]) {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  return execFileSync("git", [...identity, ...args], { cwd, env, encoding: "utf8", stdio: "pipe" });
}

export function commitAllFiles(root: string) {
  runGit(root, "init", "-q", "-b", "main");
  runGit(root, "add", "-A");
  runGit(root, "commit", "-q", "-m", "Save");
}

export function writeFileTree(root: string, tree: Record<string, string>, symlinks: Record<string, string> = {}) {
  for (const [name, content] of Object.entries(tree)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  for (const [name, target] of Object.entries(symlinks)) symlinkSync(target, join(root, name));
}

/**
 * Creates a sample project with a contract in a temporary directory, with `HOME` set to a sibling directory. Commits
 * the files if `git` is true.
 */
export function createShopProject({ git = false } = {}) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), "cg-")));
  const root = join(base, "shop");
  writeFileTree(root, files, links);
  if (git) commitAllFiles(root);
  return {
    base,
    root,
    ...createScopeEvaluator(root, { HOME: join(base, "home") }),
    removeProject: () => rmSync(base, { recursive: true }),
  };
}

export function createScopeEvaluator(root: string, env = {}) {
  const project = loadProject(root, env);
  const analyzeToolCall = (name: string, input: unknown, cwd = root) =>
    analyzeCall({ id: "1", name, input, cwd }, project.workspace);
  const evaluateToolCall = (name: string, input: unknown, cwd = root) =>
    project.scope?.evaluateEffects(analyzeToolCall(name, input, cwd)) ?? [];
  const getDecision = (name: string, input: unknown, cwd = root) => {
    const decisions = evaluateToolCall(name, input, cwd).map(({ decision }) => decision);
    return (["deny", "ask", "record"] as const).find((level) => decisions.includes(level)) ?? "allow";
  };
  return { project, analyzeToolCall, evaluateToolCall, getDecision };
}

/** Returns the text of a skill that runs `command` when it is loaded. */
export const createShellSkill = (command: string) =>
  `---\ndescription: Runs a command.\nallowed-tools: Bash\n---\nOutput: !\`${command}\`\n`;
