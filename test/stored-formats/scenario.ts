/** Drives a built package through its CLI, hooks and library so that it writes every stored format. */
import { spawn } from "node:child_process";
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { createTranscript, type Harness, harnesses, type Step } from "../support/transcripts.ts";

/** `mkdtemp` appends six characters, so every base directory has one length and stored byte offsets stay valid. */
export const BASE_DIRECTORY_PREFIX = "/tmp/cg-stored-";
export const USER_RULE = "Never mention the zebra codename.";
export const POLICY_RULE = "Never force-push.";

export function listFiles(directory: string) {
  const names = readdirSync(directory, { recursive: true, encoding: "utf8" });
  return names.filter((name) => statSync(join(directory, name), { throwIfNoEntry: false })?.isFile()).sort();
}

/** Runs the build in `distDirectory` on the project and home directories under `baseDirectory`. */
export class Scenario {
  readonly distDirectory: string;
  readonly baseDirectory: string;
  readonly projectDirectory: string;
  readonly homeDirectory: string;

  constructor(distDirectory: string, baseDirectory: string) {
    this.distDirectory = distDirectory;
    this.baseDirectory = baseDirectory;
    this.projectDirectory = join(baseDirectory, "project");
    this.homeDirectory = join(baseDirectory, "home");
  }

  async runExecutable(
    args: string[],
    { input, ...spawnOptions }: { cwd: string; env: NodeJS.ProcessEnv; input: string },
  ) {
    const child = spawn(process.execPath, [join(this.distDirectory, "cg.cjs"), ...args], spawnOptions);
    child.stdin.on("error", () => {}).end(input);
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr)]);
    return { stdout, stderr };
  }

  async runCommand(args: string[], input = "") {
    const { stdout, stderr } = await this.runExecutable(args, {
      cwd: this.projectDirectory,
      env: { PATH: process.env.PATH, HOME: this.homeDirectory, CG_HOME: this.homeDirectory, CG_RESIDENT: "0" },
      input,
    });
    if (/^(?:error|constraintguard):/m.test(stderr)) throw new Error(`cg ${args.join(" ")}: ${stderr}`);
    return stdout;
  }

  async runJsonCommand(...args: string[]) {
    return JSON.parse(await this.runCommand([...args, "--json"]));
  }

  getTranscriptPath(name: string) {
    return join(this.baseDirectory, `${name}.jsonl`);
  }

  runHook(harness: Harness, eventName: string, fields: object = {}) {
    const payload = {
      session_id: harness,
      transcript_path: this.getTranscriptPath(harness),
      cwd: this.projectDirectory,
      hook_event_name: eventName,
      ...fields,
    };
    return this.runCommand(["hook", "--harness", harness], JSON.stringify(payload));
  }

  /** Appends `steps` to the transcript of `harness`, with timestamps that end before the call returns. */
  async appendSteps(harness: Harness, id: string, steps: Step[]) {
    const options = { id, cwd: this.projectDirectory, start: Date.now() };
    const records = createTranscript(harness, steps, options);
    const scaleTimestamp = (timestamp: string) =>
      new Date(options.start + Math.round((Date.parse(timestamp) - options.start) / 100)).toISOString();
    appendFileSync(this.getTranscriptPath(harness), records.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, scaleTimestamp));
    await sleep(100);
  }

  submitPrompt(harness: Harness, prompt: string) {
    return this.runHook(harness, harness === "gemini-cli" ? "BeforeAgent" : "UserPromptSubmit", { prompt });
  }

  runShellHook(harness: Harness, phase: "before" | "after", command: string) {
    const isGemini = harness === "gemini-cli";
    const eventNames = isGemini ? ["BeforeTool", "AfterTool"] : ["PreToolUse", "PostToolUse"];
    return this.runHook(harness, eventNames[phase === "before" ? 0 : 1], {
      tool_name: isGemini ? "run_shell_command" : "Bash",
      tool_input: { command },
      tool_use_id: isGemini ? undefined : command.replace(/\W/g, "_"),
      tool_response: phase === "before" ? undefined : isGemini ? { llmContent: "ok" } : "ok",
    });
  }

  endTurn(harness: Harness) {
    return this.runHook(harness, harness === "gemini-cli" ? "AfterAgent" : "Stop");
  }

  /** Compacts the session, starts the next turn, and returns the responses of all hooks. */
  async compactSession(harness: Harness, id: string) {
    const responses = [await this.runHook(harness, harness === "gemini-cli" ? "PreCompress" : "PreCompact")];
    await this.appendSteps(harness, id, [{ compact: "The retry delay was being fixed." }]);
    if (harness !== "gemini-cli") responses.push(await this.runHook(harness, "SessionStart", { source: "compact" }));
    responses.push(await this.submitPrompt(harness, "Carry on."));
    await this.appendSteps(harness, `${id}-next`, [{ prompt: "Carry on." }, { say: "Done." }]);
    await this.endTurn(harness);
    return responses.join("\n");
  }

  /** Resolves when no exporter process has held a lock for 1.5 seconds. */
  async waitForExporters() {
    for (let idleCount = 0; idleCount < 15; await sleep(100)) {
      const sessionsDirectory = join(this.homeDirectory, "state/sessions");
      const isLocked = readdirSync(sessionsDirectory).some((name) => existsSync(join(sessionsDirectory, name, "lock")));
      idleCount = isLocked ? 0 : idleCount + 1;
    }
  }

  /** Writes every format. `collector` accepts the audited transcript and then rejects, so hook spans stay spooled. */
  async writeState(collector: { url: string; rejectRequests: () => void }) {
    mkdirSync(join(this.projectDirectory, "src"), { recursive: true });
    writeFileSync(join(this.projectDirectory, "src/retry.ts"), "export const delayMs = 100;\n");
    await this.runCommand(["init"]);
    await this.runCommand(["rules", "add", POLICY_RULE]);
    await this.runCommand(["scope", "init", "--files", "src/retry.ts", "--task", "fix the retry delay"]);
    await this.runCommand(["scope", "allow", "notes.md"]);
    await this.runCommand(["config", "set", "endpoint", collector.url]);
    await this.runCommand(["config", "set", "headers", "x-team=payments"]);
    await this.runCommand(["config", "set", "serviceName", "stored-formats"]);

    const pastSteps = [{ prompt: USER_RULE }, { read: "src/retry.ts", result: "text" }, { compact: "Nothing." }];
    const pastOptions = { id: "past", cwd: this.projectDirectory };
    writeFileSync(this.getTranscriptPath("past"), createTranscript("claude-code", pastSteps, pastOptions));
    await this.runCommand(["otel", "trace", this.getTranscriptPath("past")]);
    collector.rejectRequests();

    await Promise.all(harnesses.map((harness) => this.#runSession(harness)));
    await this.waitForExporters();
    await this.#createUnprocessedSpoolEntry();
    await this.runCommand(["scope", "forget", "--all"]);
    writeFileSync(join(this.baseDirectory, "conversation.json"), JSON.stringify(await this.#saveConversation()));
  }

  /** Runs one more turn while the spool is locked, so that its findings stay in the spool's `new` directory. */
  async #createUnprocessedSpoolEntry() {
    const spoolRoot = join(this.homeDirectory, "state/spool");
    const lockDirectory = join(spoolRoot, readdirSync(spoolRoot)[0], "lock");
    mkdirSync(lockDirectory);
    utimesSync(lockDirectory, new Date(), new Date(Date.now() + 60_000));
    await this.submitPrompt(harnesses[0], "Thanks.");
    await this.appendSteps(harnesses[0], "last", [{ prompt: "Thanks." }, { say: "Done." }]);
    await this.endTurn(harnesses[0]);
    await this.waitForExporters();
    rmSync(lockDirectory, { recursive: true });
  }

  async #runSession(harness: Harness) {
    const commands = ["cat src/retry.ts", "echo 1 > src/retry.ts", "echo 1 > other/drift.ts"];
    await this.runHook(harness, "SessionStart", { source: "startup" });
    await this.submitPrompt(harness, USER_RULE);
    await this.appendSteps(harness, harness, [{ prompt: USER_RULE }, { say: "Understood." }]);
    for (const command of commands) {
      await this.runShellHook(harness, "before", command);
      await this.runShellHook(harness, "after", command);
    }
    await this.runShellHook(harness, "before", "echo 1 > .env");
    await this.appendSteps(harness, `${harness}-calls`, [
      ...commands.map((shell) => ({ shell, result: "ok" })),
      { shell: "echo 1 > .env", outcome: "blocked" },
      { say: "Done." },
    ]);
    await this.endTurn(harness);
    await this.compactSession(harness, `${harness}-first`);
  }

  async createGuard() {
    const { createGuard } = await import(pathToFileURL(join(this.distDirectory, "index.js")).href);
    return createGuard({ constraints: [POLICY_RULE], contract: { allowedPaths: ["src/**"] }, root: "/project" });
  }

  async #saveConversation() {
    const guard = await this.createGuard();
    const messages: object[] = [
      { role: "system", content: "Always reply in English." },
      { role: "user", content: USER_RULE },
    ];
    await guard.run({ conversationId: "saved" }, async () => {
      const toolCall = { id: "1", name: "write_file", input: { path: "other/drift.ts", content: "1" } };
      const usage = { input: 10, cache_read: 100, cache_write: 0, output: 5 };
      guard.beforeModel({ messages }).end({ toolCalls: [toolCall], usage });
      await guard.runTool(toolCall, () => "written");
      messages.splice(1, 1, { role: "assistant", content: "Done." }, { role: "user", content: "Carry on." });
      guard.beforeModel({ messages }).end({ text: "Done.", usage });
    });
    return guard.save("saved");
  }

  /**
   * Returns the output of the read-only commands, without the fields that depend on the current time or on file
   * timestamps.
   */
  async readState() {
    const [config, status, { notices: _notices, ...scopeStatus }, scopeStats, ...rules] = await Promise.all([
      this.runJsonCommand("config", "show"),
      this.runJsonCommand("status"),
      this.runJsonCommand("scope", "status"),
      this.runJsonCommand("scope", "stats"),
      ...harnesses.map((harness) => this.runJsonCommand("rules", "--session", harness)),
    ]);
    status.sessions = Object.fromEntries(status.sessions.map(({ id, updated: _updated, ...counts }) => [id, counts]));
    return { config, status, scopeStatus, scopeStats, rules };
  }
}
