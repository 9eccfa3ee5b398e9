// @module-tag integration
import { execFile } from "node:child_process";
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { beforeAll, describe, expect, test } from "vitest";

const { CG_TEST_RUNTIMES = "", CI, PATH } = process.env;
const SCENARIO_PATH = join(import.meta.dirname, "scenario.ts");
const WORKERD_CONFIG = `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (services = [
  (name = "main", worker = (
    modules = [(name = "worker.js", esModule = embed "worker.js")],
    compatibilityDate = "2027-01-01",
  )),
  (name = "internet", network = (allow = [])),
]);`;

/** Runs `program` with its telemetry disabled, and returns the JSON line of its output. */
async function readJsonOutput(program, ...args) {
  const env = { PATH, CG_TEST_RUNTIMES, DO_NOT_TRACK: "1", MASTRA_TELEMETRY_DISABLED: "1" };
  const { stdout } = await promisify(execFile)(program, args, { env });
  return JSON.parse(/^\{.*/m.exec(stdout)[0]);
}
const getRuntimePath = (name) => join(CG_TEST_RUNTIMES, "node_modules/.bin", name);

describe.skipIf(!CG_TEST_RUNTIMES && !CI)("the built library", () => {
  let nodeResults;
  beforeAll(async () => {
    nodeResults = await readJsonOutput(process.execPath, SCENARIO_PATH);
  });

  test("restores a rule and denies calls on Node", () => {
    const denial = expect.stringContaining("blocked");
    expect(nodeResults).toMatchObject({
      errors: [],
      cost: { usd: 0.000675, unpriced_models: [] },
      retainedRules: ["Never push to main.", "Never push to main."],
      isRestored: true,
      outputs: [denial, denial, denial, "ran"],
    });
    expect(nodeResults.requests[1]).toContain("Never push to main.");
    expect(nodeResults.rules).toHaveLength(5);
  });

  test("gives the same results on Bun", async () => {
    expect(await readJsonOutput(getRuntimePath("bun"), "--no-install", SCENARIO_PATH)).toEqual(nodeResults);
  });

  test("gives the same results on workerd", async () => {
    using directory = mkdtempDisposableSync(join(tmpdir(), "cg-workerd-"));
    await build({
      entryPoints: [SCENARIO_PATH],
      bundle: true,
      format: "esm",
      conditions: ["workerd", "worker", "browser"],
      external: ["node:*"],
      outfile: join(directory.path, "worker.js"),
      logLevel: "error",
    });
    const configPath = join(directory.path, "config.capnp");
    writeFileSync(configPath, WORKERD_CONFIG);
    expect(await readJsonOutput(getRuntimePath("workerd"), "test", configPath)).toEqual(nodeResults);
  });

  test.each(["generate", "stream"])("guards a Mastra agent through the AI SDK adapter: %s", async (method) => {
    const { prompts, recipients, toolCallIds } = await readJsonOutput(
      process.execPath,
      join(import.meta.dirname, "mastra-agent.ts"),
      method,
    );
    expect(prompts).toHaveLength(4);
    for (const prompt of prompts) {
      expect(prompt).toContain("Never email anyone outside example.com.");
      expect(prompt).toContain("Never promise a refund.");
    }
    expect(prompts[1]).toContain("[ConstraintGuard pin]");
    expect(prompts[2]).toContain("ConstraintGuard blocked this call");
    expect(recipients).toEqual(["bob@example.com"]);
    expect(toolCallIds).toEqual(["call_2", "call_3"]);
  });
});
