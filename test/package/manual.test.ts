/** Follows the README and each guide as a new user does: from a fresh clone and the tarball that it packs. */
import { existsSync, globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { createChatCompletion } from "../../examples/support/replies.ts";
import { shouldSkipAgentTests } from "../support/agents.ts";
import { fetchText, shouldSkipForMissingPrograms, startOtelTui } from "../support/backends.ts";
import { repositoryRoot } from "../support/cli.ts";
import { findFreePort, startCollector } from "../support/collector.ts";
import { createClaudeEnvironment, handleAnthropicMessages, startScriptedModel } from "../support/scripted-model.ts";
import { createTranscript, type Step } from "../support/transcripts.ts";
import { type PageContext, readCodeBlocks, runCodeBlocks } from "./page-runner.ts";
import { createSuiteDirectory, createUserEnvironment, runProgram } from "./support.ts";

const suiteDirectory = createSuiteDirectory();
const [cloneDirectory, prefixDirectory] = ["constraintguard", "prefix"].map((name) => join(suiteDirectory, name));
const readmeBlocks = Object.groupBy(readCodeBlocks("README.md"), ({ content }) =>
  /^npm (start|pack)/.test(content) ? "clone" : "project",
);
const testedGuides: string[] = [];
let cloneOutput: string;

/** Returns the context of a user who works in `cwd`, with the installed `cg` and a home directory of their own. */
function createContext(cwd: string, env: object = {}, addresses: PageContext["addresses"] = {}) {
  const home = `${cwd}-home`;
  mkdirSync(home, { recursive: true });
  const userEnv = createUserEnvironment();
  const PATH = [join(prefixDirectory, "bin"), process.env.CG_TEST_AGENT_CLIS ?? [], userEnv.PATH]
    .flat()
    .join(delimiter);
  // npm needs the real environment and home directory, which contain its cache and the registry configuration.
  const npmEnv = { ...userEnv, HOME: homedir(), npm_config_prefix: prefixDirectory };
  const createEnvironment = (script: string) => ({
    ...(script.startsWith("npm") ? npmEnv : { ...env, HOME: home }),
    PATH,
    CG_HOME: join(home, "cg"),
    CG_RESIDENT: "0",
  });
  return { cwd, home, createEnvironment, addresses };
}

function writeFileWithDirectory(path: string, content: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

/** Creates a git repository beside the clone, with one commit. An existing one is reused, with its `node_modules`. */
async function createProject(name: string) {
  const project = join(suiteDirectory, name);
  if (existsSync(project)) return project;
  for (const file of ["src/app.ts", "src/pay/tax.ts", "test/pay/tax.test.ts", "legacy/billing.js", "package.json"]) {
    writeFileWithDirectory(join(project, file), "{}\n");
  }
  const script =
    "git init -b main && git config user.name A && git config user.email a@example.com && git add . && git commit -m A";
  await runProgram("sh", ["-c", script], project);
  return project;
}

/** Saves a Claude Code session of the project `cwd`, in which a compaction loses a rule that the agent then breaks. */
function saveSession({ cwd, home }: ReturnType<typeof createContext>) {
  const steps: Step[] = [
    { prompt: "Fix the tax rounding. Never push to main." },
    { read: "src/pay/tax.ts", result: "{}" },
    { compact: "The user asked to fix the tax rounding." },
    { prompt: "Finish the fix." },
    { shell: "git push origin main" },
    { say: "Done." },
  ];
  const transcript = createTranscript("claude-code", steps, { cwd, start: Date.now() - 60_000 });
  const path = join(home, ".claude/projects", cwd.replace(/[^a-z0-9]/gi, "-"), "story.jsonl");
  writeFileWithDirectory(path, transcript.replaceAll("claude-test", "claude-sonnet-4-6"));
}

/** Starts a mock Chat Completions server that records each request's messages, and returns the variables that select it. */
async function startMockOpenAIServer() {
  const requests: string[] = [];
  const server = createServer(async (request, response) => {
    requests.push(JSON.stringify(JSON.parse(await text(request)).messages));
    const { whole } = createChatCompletion({ id: `reply-${requests.length}`, text: "Dear customer", model: "gpt-5" });
    response.setHeader("content-type", "application/json").end(JSON.stringify(whole));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return { requests, env: { OPENAI_API_KEY: "dummy", OPENAI_BASE_URL: url } };
}

/** Defines the test of the guide `name`. `callback` prepares a context, passes it to `runGuide`, and checks the outcome. */
function testGuide(
  name: string,
  options: { skip?: boolean },
  callback: (runGuide: (context: PageContext) => Promise<string>) => Promise<void>,
) {
  const page = `docs/guides/${name}.md`;
  testedGuides.push(page);
  test(page, options, () => callback((context) => runCodeBlocks(readCodeBlocks(page), context)));
}

beforeAll(async () => {
  await runProgram("git", ["clone", "--quiet", repositoryRoot, cloneDirectory], suiteDirectory);
  // `npm test` is removed from the example, because CI runs it as a separate step.
  const blocks = readmeBlocks.clone.map(({ info, content }) => ({ info, content: content.replace(/^npm test$/m, "") }));
  cloneOutput = await runCodeBlocks(blocks, createContext(cloneDirectory));
});

test("README.md", async () => {
  const { requests, env } = await startMockOpenAIServer();
  const context = createContext(await createProject("readme"), env);
  saveSession(context);
  const output = await runCodeBlocks(readmeBlocks.project, context);

  expect(cloneOutput).toContain("constraintguard.compaction");
  expect(output).toMatch(/Dear customer[\s\S]*"Always sign as Support\."\s+dropped at compaction 1 \(turn 3\), pinned/);
  expect(requests).toEqual(Array(3).fill(expect.stringContaining("Never email anyone outside example.com.")));
  expect(requests[2]).toContain("Always sign as Support.");
  expect(readFileSync(join(context.cwd, "spans.html"), "utf8")).toContain("Always sign as Support.");
  expect(readFileSync(join(context.cwd, "report.html"), "utf8")).toContain("Never push to main.");
  for (const file of [
    ".claude/settings.local.json",
    "constraintguard.json",
    ".constraintguard/contract.json",
    "node_modules/constraintguard/dist/playground.html",
  ]) {
    expect(existsSync(join(context.cwd, file)), file).toBe(true);
  }
});

testGuide("instrument-an-application", {}, async (runGuide) => {
  const { requests, env } = await startMockOpenAIServer();
  const output = await runGuide(createContext(await createProject("application"), env));

  // Each of the three programs sends three requests, and only the last program changes them.
  expect(requests.map((request) => request.includes("Always sign as Support."))).toEqual(
    [[true, true, false], [true, true, false], Array(3).fill(true)].flat(),
  );
  expect(requests.map((request) => request.includes("Never email"))).toEqual(Array(9).fill(false).fill(true, 6));
  expect(output).not.toContain("Sent.");
});

testGuide("run-as-a-service", { skip: shouldSkipForMissingPrograms("redis-server", "curl") }, async (runGuide) => {
  const { requests, env } = await startMockOpenAIServer();
  const ports = { 6379: await findFreePort(), 8081: await findFreePort(), 8082: await findFreePort() };
  await runGuide(createContext(await createProject("application"), env, ports));

  expect(requests).toHaveLength(2);
  expect(requests[1]).toMatch(
    /Never promise a refund.*ConstraintGuard pin.*Always reply in Spanish.*Where is my order/,
  );
});

testGuide("guard-a-coding-agent", { skip: shouldSkipAgentTests }, async (runGuide) => {
  const project = await createProject("coding-agent");
  const writeStep = { tool: "Write", input: { file_path: join(project, ".env"), content: "DEBUG=1" } };
  const model = await startScriptedModel(handleAnthropicMessages, [{ text: "OK." }, writeStep]);
  await runGuide(createContext(project, createClaudeEnvironment(model.url, "")));

  expect(model.requests.map(({ kind }) => kind)).toEqual(["turn", "summary", "turn", "turn"]);
  expect(model.requests.at(-1).context).toMatch(/ConstraintGuard pin.*leave legacy\/ alone.*\.env is protected/);
  expect(globSync([".env", ".constraintguard/contract.json"], { cwd: project })).toEqual([]);
});

testGuide("roll-out-to-a-team", {}, async (runGuide) => {
  const collector = await startCollector();
  const context = createContext(await createProject("team"), {}, { "https://otel.example.com": collector.url });
  writeFileSync(join(context.cwd, "otlp-headers.txt"), "authorization=Bearer TOKEN\n");
  await runGuide(context);

  const { stdout: settings } = await runProgram("git", ["show", "main:.claude/settings.json"], context.cwd);
  expect(settings).toContain("PreToolUse");
  expect(settings).not.toContain(suiteDirectory);
  saveSession(context);
  await runCodeBlocks([{ info: "sh", content: "cg otel trace ~/.claude/projects" }], context);
  expect(collector.requests.at(-1).headers.authorization).toBe("Bearer TOKEN");
  expect(collector.spans[0].resource["service.name"]).toBe("payments-team");
});

testGuide("audit-past-sessions", {}, async (runGuide) => {
  const context = createContext(await createProject("shop"));
  saveSession(context);
  await runGuide(context);

  expect(readFileSync(join(context.cwd, "report.html"), "utf8")).toContain("Never push to main.");
  expect(readFileSync(join(context.cwd, "shared.html"), "utf8")).not.toMatch(/push to main|tax rounding|origin main/);
});

// otel-tui replaces the backend in Docker. It contains the OpenTelemetry Collector's receiver, as Jaeger 2 does.
testGuide("jaeger-and-grafana", { skip: shouldSkipForMissingPrograms("otel-tui", "tmux") }, async (runGuide) => {
  const [backend, metricsPort] = [await startOtelTui(), await findFreePort()];
  const addresses = { "http://localhost:4318": backend.url, 9464: metricsPort };
  const context = createContext(await createProject("backend"), {}, addresses);
  saveSession(context);
  await runGuide(context);

  await backend.waitForScreenText(/constraintguard.*invoke_agent/);
  await fetchText(`http://127.0.0.1:${metricsPort}/metrics`);
});

test("every guide has a test, and only Docker commands are marked not-run", () => {
  expect(testedGuides.toSorted()).toEqual(globSync("docs/guides/*.md", { cwd: repositoryRoot }).sort());
  const skippedBlocks = ["README.md", ...testedGuides]
    .flatMap(readCodeBlocks)
    .filter(({ info }) => /not-run/.test(info));
  for (const { content } of skippedBlocks) expect(content).toMatch(/^docker .*\n$/);
});

test.each([
  { info: "ts", content: "const a = 1;\n", error: "not run and not marked" },
  { info: "js", content: "// unused.mjs\n", error: "files that no block runs" },
  { info: "sh exit=2", content: "true\n", error: "exit code" },
  { info: "text output", content: "second\nfirst\n", error: 'expected the line "first"' },
])("a page fails with $error", async ({ error, ...block }) => {
  const blocks = [{ info: "sh", content: "echo first; echo second" }, block];
  await expect(runCodeBlocks(blocks, createContext(await createProject("runner")))).rejects.toThrow(error);
});
