import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { ConstraintGuardError } from "../../errors.ts";
import type { Policy } from "../../project/policy.ts";
import { findProjectRoot, POLICY_FILE } from "../../project/project-root.ts";
import { writeFileAtomic } from "../../system/files.ts";
import { printLine } from "../output.ts";

const SCHEMA_PATH = "./node_modules/constraintguard/schemas/policy.schema.json";

export const STARTER_POLICY: Policy = {
  constraints: [
    {
      id: "no-force-push",
      text: "Never force-push.",
      check: { command: ["git push --force", "git push --force-with-lease", "git push --mirror"], action: "ask" },
    },
  ],
  scope: {
    protectedPaths: [".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template", "*.pem", "*.key"],
  },
};

export function defineCommand(command: Command): void {
  command.option("--force", "overwrite the existing policy").action(({ force }: { force?: boolean }) => {
    const root = findProjectRoot(process.cwd());
    const file = join(root, POLICY_FILE);
    if (existsSync(file) && !force) {
      throw new ConstraintGuardError("invalid_input", `${file} already exists. Edit it, or replace it with --force.`);
    }
    const schema = existsSync(join(root, SCHEMA_PATH)) ? { $schema: SCHEMA_PATH } : {};
    writeFileAtomic(file, `${JSON.stringify({ ...schema, version: 1, ...STARTER_POLICY }, null, 2)}\n`);
    printLine(`Wrote ${file}. It blocks writes to .env and key files, and asks before a force-push.`);
    printLine("Add rules with `cg rules add`, and commit the file. `cg doctor` shows whether hooks enforce it.");
  });
}
