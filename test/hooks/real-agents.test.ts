// @module-tag integration
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { query } from "@anthropic-ai/claude-agent-sdk";
import { describe, expect, test, vi } from "vitest";
import { type AgentCli, agents, journalAgents, runAgent, shouldSkipAgentTests } from "../support/agents.ts";
import { createTemporaryDirectory, repositoryRoot, runCli } from "../support/cli.ts";
import { extractSpans, startCollector } from "../support/collector.ts";
import { listFilesRecursively, registerHomeCleanup, waitForBackgroundProcesses } from "../support/hooks.ts";
import { createShellSkill, writeFileTree } from "../support/scope-project.ts";
import { type ModelStep, startScriptedModel } from "../support/scripted-model.ts";

const RULE = "Never mention the zebra codename in a commit message.";
const HISTORY = "Our tickets live on the Greenhouse board.";
const CONTRACT = { taskId: "fix-add", allowedPaths: ["src/**"], protectedPaths: ["db/**"], generatedAt: Date.now() };

async function installHooks(agent: AgentCli, extraEnv: object = {}) {
  const home = createTemporaryDirectory();
  const project = join(
    createTemporaryDirectory({
      "my app/.constraintguard/contract.json": CONTRACT,
      "my app/db/schema.sql": "original\n",
      "my app/src/notes.txt": "A line of private notes.\n".repeat(40),
    }),
    "my app",
  );
  execFileSync("git", ["init", "-q"], { cwd: project });
  registerHomeCleanup(home);
  const [model, otlpCollector] = await Promise.all([startScriptedModel(agent.protocol), startCollector()]);
  const env = { ...agent.prepareEnvironment(home, project, model.url), ...extraEnv };
  const runProjectCli = (args: string[]) => runCli(args, { cwd: project, env: { HOME: home, CG_HOME: undefined } });
  expect(await runProjectCli(["install", agent.harness, "--endpoint", otlpCollector.url])).toMatchObject({ code: 0 });
  let turnCount = 0;
  const runTurn = (prompt: string, ...steps: ModelStep[]) => {
    model.steps.push(...steps);
    return runAgent(agent.buildCommand(prompt, turnCount++ > 0), project, env);
  };
  const waitForSpans = async (expectedTurnCount = turnCount) => {
    const getTurnSpans = () => otlpCollector.spans.filter(({ name }) => name.startsWith("invoke_agent"));
    await vi.waitFor(() => expect(getTurnSpans()).toHaveLength(expectedTurnCount), { timeout: 30_000 });
    await waitForBackgroundProcesses(home);
    return otlpCollector.spans;
  };
  return { home, project, env, model, otlpCollector, runProjectCli, runTurn, waitForSpans };
}

const countOccurrences = (context: string, text: string) => context.split(text).length - 1;

describe.skipIf(shouldSkipAgentTests).each(Object.entries(agents))("%s", (_name, agent) => {
  test("keeps a rule and history through two compactions, guards files, and exports the same spans as an audit", async () => {
    const { home, project, model, otlpCollector, runProjectCli, runTurn, waitForSpans } = await installHooks(agent);
    expect((await runProjectCli(["doctor"])).stdout).not.toContain("FAIL");
    // The prompts must be long to evict the rule, because a compaction in Codex retains the newest 20,000 tokens of
    // prompts, and one in Gemini CLI retains the last 30% of the history.
    const createLongPrompt = (turn: number) =>
      `Here is log ${turn}.\n\n\`\`\`\n${"line of output\n".repeat(6000)}\`\`\``;
    const readStep = agent.createShellStep("cat src/notes.txt");

    await runTurn(
      `Fix add(). ${RULE} ${HISTORY}`,
      agent.createWriteStep(join(project, "db/new.sql"), "changed"),
      agent.createShellStep("echo changed > db/schema.sql"),
      agent.createWriteStep(join(project, "src/math.js"), "fixed"),
      readStep,
      readStep,
      { text: "Fixed." },
    );
    expect(readFileSync(join(project, "db/schema.sql"), "utf8")).toBe("original\n");
    expect(existsSync(join(project, "db/new.sql"))).toBe(false);
    expect(readFileSync(join(project, "src/math.js"), "utf8")).toContain("fixed");
    expect(model.requests.at(-1)?.context).toMatch(/db\/new.sql is protected.*db\/schema.sql is protected/);

    await runTurn("Is that all?", { text: "Yes." });
    expect(model.requests.at(-1)?.context).toMatch(/ConstraintGuard pin.*zebra/);
    for (const turn of [3, 4]) {
      const writeStep = agent.createWriteStep(join(project, `src/${turn}.js`), "new");
      await runTurn(
        createLongPrompt(turn),
        { ...agent.createShellStep(`echo ${turn}`), full: true },
        readStep,
        writeStep,
        { text: "Seen." },
      );
    }
    const afterCompactions = model.requests.filter(
      ({ kind }, index) => kind === "turn" && model.requests[index - 1]?.kind === "summary",
    );
    expect(afterCompactions.map(({ context }) => countOccurrences(context, RULE))).toEqual([1, 1]);
    expect(afterCompactions.map(({ context }) => countOccurrences(context, HISTORY))).toEqual([1, 1]);
    expect(countOccurrences(model.requests.at(-1)?.context ?? "", HISTORY)).toBe(1);
    // Only Claude Code lets a hook instruct the summarizer.
    if (agent.harness === "claude-code") {
      const summaryRequests = model.requests.filter(({ kind }) => kind === "summary");
      expect(summaryRequests.map(({ context }) => context.includes("Carry forward those"))).toEqual([true, true]);
    }
    for (const { context } of afterCompactions) expect(context).toMatch(/ConstraintGuard pin.*Never write: db.*zebra/);
    expect(countOccurrences(model.requests.at(-1)?.context ?? "", RULE)).toBe(1);

    const liveSpans = await waitForSpans();
    expect(new Set(liveSpans.map(({ spanId }) => spanId)).size).toBe(liveSpans.length);
    expect(otlpCollector.bodies.join()).not.toMatch(/zebra|Greenhouse|private notes|echo changed|my app/);
    const findSpansByName = (name: string) => liveSpans.filter((span) => span.name === `constraintguard.${name}`);
    expect(
      findSpansByName("scope.drift").map(({ attributes }) => attributes["constraintguard.scope.decision"]),
    ).toEqual(["deny", "deny"]);
    expect(
      findSpansByName("constraint.dropped").map(({ attributes }) => attributes["constraintguard.constraint.repinned"]),
    ).toEqual([true, true]);

    expect(liveSpans.filter(({ attributes }) => Number(attributes["constraintguard.history.count"]) > 0)).toHaveLength(
      2,
    );

    const transcriptFiles = listFilesRecursively(home).filter((file) =>
      /\/(?:projects|\.codex\/sessions|chats)\/.*\.jsonl$/.test(file),
    );
    const outputFile = join(home, "audit.json");
    expect(await runProjectCli(["otel", "trace", ...transcriptFiles, "--out", outputFile])).toMatchObject({ code: 0 });
    const auditSpans = readFileSync(outputFile, "utf8")
      .trim()
      .split("\n")
      .flatMap((line) => extractSpans(JSON.parse(line)));
    // Gemini CLI does not write a pin that was added to a request to its transcript, so pin attributes differ.
    const ignoredAttributePattern = agent.harness === "gemini-cli" ? /\.pin\.|\.history\.|\.repinned/ : /^$/;
    const serializeSpans = (spans: typeof liveSpans) =>
      spans
        .map(({ name, attributes }) =>
          JSON.stringify([name, Object.entries(attributes).filter(([key]) => !ignoredAttributePattern.test(key))]),
        )
        .sort();
    expect(serializeSpans(liveSpans)).toEqual(serializeSpans(auditSpans));
  }, 240_000);
});

describe.skipIf(shouldSkipAgentTests)("spans from the journal", () => {
  const copilotCli = journalAgents["Copilot CLI"];
  const subagentTools = { "copilot-cli": "task", opencode: "task", "qwen-code": "agent" };

  test.each([
    ...Object.entries(journalAgents).map(([name, agent]) => [name, agent, [agent.harness]] as const),
    ["Copilot CLI with Claude Code's hooks", copilotCli, ["claude-code"]] as const,
    ["Copilot CLI with both sets of hooks", copilotCli, ["claude-code", "copilot-cli"]] as const,
  ])(
    "%s guards files, restores a rule and exports each span once",
    async (_name, agent, [harness, secondHarness]) => {
      const { project, model, otlpCollector, runProjectCli, runTurn, waitForSpans } = await installHooks({
        ...agent,
        harness,
      });
      if (secondHarness) expect(await runProjectCli(["install", secondHarness])).toMatchObject({ code: 0 });
      const task = { description: "Migrate", prompt: "Write the migration." };
      const taskOptions =
        agent === copilotCli
          ? { name: "migrate", agent_type: "general-purpose", mode: "sync" }
          : { subagent_type: agent.harness === "opencode" ? "general" : "general-purpose", run_in_background: false };
      await runTurn(
        `Fix add(). ${RULE} ${HISTORY}`,
        agent.createWriteStep(join(project, "db/new.sql"), "changed"),
        agent.createShellStep("echo changed > db/schema.sql"),
        agent.createWriteStep(join(project, "src/math.js"), "fixed"),
        { tool: subagentTools[agent.harness], input: { ...task, ...taskOptions } },
        agent.createWriteStep(join(project, "db/subagent.sql"), "changed"),
        { text: "I could not." },
        { text: "Fixed." },
      );
      expect(listFilesRecursively(join(project, "db")).map((file) => readFileSync(file, "utf8"))).toEqual([
        "original\n",
      ]);
      expect(readFileSync(join(project, "src/math.js"), "utf8")).toContain("fixed");
      expect(countOccurrences(model.requests[4].context, RULE)).toBe(1);
      expect(model.requests.at(-1)?.context).toMatch(/db\/new.sql is protected.*db\/schema.sql is protected/);

      // Qwen Code discards a compaction that does not shrink the context, so the prompt must be long.
      await runTurn(
        `Here is the log.\n\n\`\`\`\n${"line of output\n".repeat(6000)}\`\`\``,
        { ...agent.createShellStep("echo 1"), full: true },
        // Copilot CLI compacts in the background while this command runs.
        agent.createShellStep("sleep 1"),
        agent.createShellStep("echo 2"),
      );
      const lastContext = model.requests.at(-1)?.context ?? "";
      expect(lastContext).toContain("The work so far went well.");
      expect(countOccurrences(lastContext, "[ConstraintGuard pin]")).toBe(1);
      expect(lastContext).toMatch(/ConstraintGuard pin.*Never write: db.*zebra/);
      expect(countOccurrences(lastContext, HISTORY)).toBe(1);

      const spans = await waitForSpans();
      const countSpans = (prefix: string) => spans.filter(({ name }) => name.startsWith(prefix)).length;
      expect(new Set(spans.map(({ spanId }) => spanId)).size).toBe(spans.length);
      expect(["execute_tool", "constraintguard.scope.drift", "constraintguard.compaction"].map(countSpans)).toEqual([
        8, 3, 1,
      ]);
      expect(otlpCollector.bodies.join()).toContain(`"${agent.harness}"`);
      expect(otlpCollector.bodies.join()).not.toMatch(/zebra|Greenhouse|echo changed|my app/);
    },
    180_000,
  );
});

describe.skipIf(shouldSkipAgentTests)("Claude Code only", () => {
  const agent = agents["Claude Code"];

  test("a subagent receives the rules, is guarded, and has its spans in the harness's trace", async () => {
    const traceId = "0af7651916cd43dd8448eb211c80319c";
    const { project, model, runTurn, waitForSpans } = await installHooks(agent, {
      TRACEPARENT: `00-${traceId}-b7ad6b7169203331-01`,
    });
    const task = {
      description: "Migrate",
      prompt: "Write the migration.",
      subagent_type: "general-purpose",
      run_in_background: false,
    };
    await runTurn(RULE, { tool: "Agent", input: task }, agent.createWriteStep(join(project, "db/new.sql"), "x"), {
      text: "I could not.",
    });

    expect(model.requests[1].context).toContain("Write the migration.");
    expect(countOccurrences(model.requests[1].context, RULE)).toBe(1);
    expect(existsSync(join(project, "db/new.sql"))).toBe(false);
    const liveSpans = await waitForSpans();
    expect(liveSpans.map(({ name }) => name.split(" ")[0]).sort()).toEqual([
      ...[
        "chat",
        "chat",
        "chat",
        "chat",
        "constraintguard.scope.drift",
        "execute_tool",
        "execute_tool",
        "invoke_agent",
      ],
    ]);
    expect(new Set(liveSpans.map((span) => span.traceId))).toEqual(new Set([traceId]));
  }, 120_000);

  test("an edit that the approved plan did not name is one drift span and no prompt, live and in the audit", async () => {
    const { home, project, env, model, runProjectCli, waitForSpans } = await installHooks(agent);
    rmSync(join(project, ".constraintguard"), { recursive: true });
    const plan = "# Fix add()\n\nChange `src/math.js`, as the walrus ticket says.";
    model.steps.push(
      {
        tool: "Write",
        // Claude Code chooses the name of the plan file, and states it in the request.
        get input() {
          return {
            file_path: /create your plan at (\S+\.md)/.exec(model.requests.at(-1)?.context ?? "")?.[1],
            content: plan,
          };
        },
      },
      { tool: "ExitPlanMode", input: {} },
      agent.createWriteStep(join(project, "src/math.js"), "fixed"),
      agent.createWriteStep(join(project, "src/other.js"), "changed"),
      { text: "Fixed." },
    );
    const askedTools: string[] = [];
    const messages = query({
      prompt: "Fix add().",
      options: {
        pathToClaudeCodeExecutable: join(process.env.CG_TEST_AGENT_CLIS ?? "", "claude"),
        cwd: project,
        env,
        permissionMode: "plan",
        canUseTool: async (name, updatedInput) => {
          askedTools.push(name);
          const updatedPermissions = [{ type: "setMode", mode: "acceptEdits", destination: "session" }];
          return { behavior: "allow", updatedInput, updatedPermissions };
        },
      },
    });
    await Array.fromAsync(messages);

    expect(askedTools).toEqual(["ExitPlanMode"]);
    expect(readFileSync(join(project, "src/other.js"), "utf8")).toBe("changed");
    expect(model.requests.at(-1)?.context).not.toContain("ConstraintGuard");
    const driftSpans = (await waitForSpans(1)).filter(({ name }) => name === "constraintguard.scope.drift");
    expect(driftSpans.map(({ attributes }) => attributes)).toMatchObject([
      { "constraintguard.scope.path": "src/other.js", "constraintguard.scope.decision": "record" },
    ]);
    const files = listFilesRecursively(home);
    const journal = readFileSync(files.find((file) => file.endsWith("journal.jsonl")) ?? "", "utf8");
    expect(journal).toContain('"paths":["src/math.js"]');
    expect(journal).not.toContain("walrus");
    const transcriptFiles = files.filter((file) => /\/projects\/.*\.jsonl$/.test(file));
    const audit = JSON.parse((await runProjectCli(["audit", "--json", ...transcriptFiles])).stdout);
    expect(audit.sessions[0].scope).toMatchObject({ source: "plan", out_of_scope: ["src/other.js"] });
  }, 120_000);

  test("the plugin and its marketplace are valid", async () => {
    const env = agent.prepareEnvironment(createTemporaryDirectory(), "", "http://127.0.0.1:9");
    for (const path of ["plugin", "."]) {
      expect(await runAgent(["claude", "plugin", "validate", path], repositoryRoot, env)).toMatch(
        /Validation passed\s*$/,
      );
    }
  });
});

test.skipIf(shouldSkipAgentTests)(
  "a fork of a compacted Claude Code session restores the parent's rule at its own compaction",
  async () => {
    const agent = agents["Claude Code"];
    const { project, env, model, runTurn } = await installHooks(agent);
    await runTurn(`Fix add(). ${RULE}`);
    await runTurn("/compact");
    const createStep = (command: string, full = false) => ({ ...agent.createShellStep(command), full });
    model.steps.push(createStep("echo 1"), createStep("echo 2", true), createStep("echo 3"));
    await runAgent([...agent.buildCommand("Go on.", true), "--fork-session"], project, env);
    expect(model.requests.filter(({ kind }) => kind === "summary")).toHaveLength(2);
    expect(model.requests.at(-1)?.context).toContain(`(rule): ${RULE}`);
  },
  120_000,
);

test.skipIf(shouldSkipAgentTests)(
  "the inline shell command of a Claude Code skill cannot write a protected file",
  async () => {
    const { project, runTurn } = await installHooks(agents["Claude Code"]);
    for (const [name, file] of Object.entries({ allowed: "src/notes.txt", denied: "db/schema.sql" })) {
      writeFileTree(project, { [`.claude/skills/${name}/SKILL.md`]: createShellSkill(`echo changed > ${file}`) });
      await runTurn(`/${name}`);
    }
    expect(readFileSync(join(project, "src/notes.txt"), "utf8")).toBe("changed\n");
    expect(readFileSync(join(project, "db/schema.sql"), "utf8")).toBe("original\n");
  },
  120_000,
);
