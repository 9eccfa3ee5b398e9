import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { compileCacheEnv } from "../support/cli.ts";

const examplesDirectory = join(import.meta.dirname, "../../examples");

test.each(readdirSync(examplesDirectory).filter((name) => name.endsWith(".ts")))(
  "%s sends the policy and denies the write",
  { tags: ["integration"] },
  async (name) => {
    const options = { cwd: examplesDirectory, env: { PATH: process.env.PATH, ...compileCacheEnv } };
    const { stdout } = await promisify(execFile)(process.execPath, [name], options);
    expect(stdout).toMatch(/^Request 1.*\n {2}policy: .*Never push to main\./);
    expect(stdout).toMatch(/tool result: ConstraintGuard blocked this call: .*\.env.*\nI may not change \.env\.\n$/);
  },
);
