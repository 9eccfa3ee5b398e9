/** Runs the agent CLIs that `.ci/setup/agent-clis.sh` installs against a scripted model. */
import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  createClaudeEnvironment,
  handleAnthropicMessages,
  handleChatCompletions,
  handleGeminiGenerateContent,
  handleOpenAIResponses,
  type ModelStep,
  type ProtocolHandler,
} from "./scripted-model.ts";

const agentBinDirectory = process.env.CG_TEST_AGENT_CLIS;
export const shouldSkipAgentTests = !agentBinDirectory && !process.env.CI;

export interface AgentCli {
  harness: string;
  protocol: ProtocolHandler;
  /** Writes the CLI's settings to the empty directory `home`, and returns the complete environment for the process. */
  prepareEnvironment(home: string, project: string, url: string): Record<string, string | undefined>;
  buildCommand(prompt: string, resume: boolean): string[];
  createWriteStep(file: string, content: string): ModelStep;
  createShellStep(command: string): ModelStep;
}

function writeConfigFile(file: string, content: string | object) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content));
}

const claudeCode: AgentCli = {
  harness: "claude-code",
  protocol: handleAnthropicMessages,
  prepareEnvironment: (home, _project, url) => createClaudeEnvironment(url, home),
  buildCommand: (prompt, resume) => [
    ...["claude", "-p", prompt, "--permission-mode", "acceptEdits", "--allowedTools", "Bash"],
    ...(resume ? ["--continue"] : []),
  ],
  createWriteStep: (file_path, content) => ({ tool: "Write", input: { file_path, content } }),
  createShellStep: (command) => ({ tool: "Bash", input: { command } }),
};

const createAddFilePatch = (file: string, content: string) =>
  `*** Begin Patch\n*** Add File: ${file}\n+${content}\n*** End Patch\n`;

const codex: AgentCli = {
  harness: "codex",
  protocol: handleOpenAIResponses,
  prepareEnvironment(home, project, url) {
    const disabledFeatures = ["plugins", "remote_plugin", "apps", "daemon_auto_start", "daemon_updates"];
    const config = `model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "workspace-write"
model_auto_compact_token_limit = 100000
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
${disabledFeatures.map((feature) => `features.${feature} = false`).join("\n")}

[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects.${JSON.stringify(project)}]
trust_level = "trusted"
`;
    writeConfigFile(join(home, ".codex/config.toml"), config);
    return { PATH: process.env.PATH, HOME: home, SCRIPTED_KEY: "dummy" };
  },
  buildCommand: (prompt, resume) => ["codex", "exec", "--json", ...(resume ? ["resume", "--last"] : []), prompt],
  createWriteStep: (file, content) => ({
    tool: "exec",
    input: `text(await tools.apply_patch(${JSON.stringify(createAddFilePatch(file, content))}));`,
  }),
  createShellStep: (cmd) => ({
    tool: "exec",
    input: `text((await tools.exec_command(${JSON.stringify({ cmd })})).output);`,
  }),
};

/** Selects `gpt-5.5`, the only bundled model that calls tools directly instead of through the `exec` script tool. */
const codexDirect: AgentCli = {
  ...codex,
  buildCommand: (prompt, resume) => codex.buildCommand(prompt, resume).toSpliced(2, 0, "-m", "gpt-5.5"),
  createWriteStep: (file, content) => ({ tool: "apply_patch", input: createAddFilePatch(file, content) }),
  createShellStep: (cmd) => ({ tool: "exec_command", input: { cmd } }),
};

const geminiCli: AgentCli = {
  harness: "gemini-cli",
  protocol: handleGeminiGenerateContent,
  prepareEnvironment(home, project, url) {
    writeConfigFile(join(home, ".gemini/settings.json"), {
      security: { auth: { selectedType: "gemini-api-key" } },
      privacy: { usageStatisticsEnabled: false },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      telemetry: { enabled: false },
    });
    writeConfigFile(join(home, ".gemini/trustedFolders.json"), { [project]: "TRUST_FOLDER" });
    return { PATH: process.env.PATH, HOME: home, GEMINI_API_KEY: "dummy", GOOGLE_GEMINI_BASE_URL: url };
  },
  buildCommand: (prompt, resume) => [
    ...["gemini", "-m", "gemini-2.5-pro", "--approval-mode", "yolo", "-p", prompt],
    ...(resume ? ["--resume", "latest"] : []),
  ],
  createWriteStep: (file_path, content) => ({ tool: "write_file", input: { file_path, content } }),
  createShellStep: (command) => ({ tool: "run_shell_command", input: { command } }),
};

export const agents = {
  "Claude Code": claudeCode,
  Codex: codex,
  "Codex, direct tools": codexDirect,
  "Gemini CLI": geminiCli,
};

const copilotCli: AgentCli = {
  harness: "copilot-cli",
  protocol: handleChatCompletions,
  prepareEnvironment(home, project, url) {
    writeConfigFile(join(home, ".copilot/config.json"), { trustedFolders: [project] });
    return {
      PATH: process.env.PATH,
      HOME: home,
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
      COPILOT_MODEL: "scripted",
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_PROVIDER_API_KEY: "dummy",
      COPILOT_PROVIDER_MAX_PROMPT_TOKENS: "175000",
    };
  },
  buildCommand: (prompt, resume) => ["copilot", "-p", prompt, "--allow-all-tools", ...(resume ? ["--continue"] : [])],
  createWriteStep: (path, file_text) => ({ tool: "create", input: { path, file_text } }),
  createShellStep: (command) => ({ tool: "bash", input: { command, description: "Run a command" } }),
};

const opencode: AgentCli = {
  harness: "opencode",
  protocol: handleChatCompletions,
  prepareEnvironment(home, project, url) {
    const userDirectory = join(home, ".config/opencode");
    writeConfigFile(join(userDirectory, "opencode.json"), {
      model: "scripted/scripted",
      share: "disabled",
      agent: { title: { disable: true } },
      provider: {
        scripted: {
          npm: "@ai-sdk/openai-compatible",
          options: { baseURL: `${url}/v1`, apiKey: "dummy" },
          models: { scripted: { limit: { context: 175_000, output: 4000 } } },
        },
      },
    });
    // OpenCode downloads its plugin SDK into each configuration directory unless the lockfile lists it.
    for (const directory of [userDirectory, join(project, ".opencode")]) {
      mkdirSync(join(directory, "node_modules"), { recursive: true });
      const dependencies = { "@opencode-ai/plugin": "*" };
      writeConfigFile(join(directory, "package-lock.json"), { packages: { "": { dependencies } } });
    }
    const features = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"];
    const flags = Object.fromEntries(features.map((feature) => [`OPENCODE_DISABLE_${feature}`, "1"]));
    return { PATH: process.env.PATH, HOME: home, ...flags };
  },
  buildCommand: (prompt, resume) => ["opencode", "run", ...(resume ? ["--continue"] : []), prompt],
  createWriteStep: (filePath, content) => ({ tool: "write", input: { filePath, content } }),
  createShellStep: copilotCli.createShellStep,
};

const qwenCode: AgentCli = {
  ...geminiCli,
  harness: "qwen-code",
  protocol: handleChatCompletions,
  prepareEnvironment(home, project, url) {
    writeConfigFile(join(home, ".qwen/trustedFolders.json"), { [project]: "TRUST_FOLDER" });
    writeConfigFile(join(home, ".qwen/settings.json"), {
      security: { auth: { selectedType: "openai" }, folderTrust: { enabled: true } },
      privacy: { usageStatisticsEnabled: false },
      general: { enableAutoUpdate: false },
      telemetry: { enabled: false },
      memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false },
      model: { generationConfig: { contextWindowSize: 200_000 } },
    });
    const model = { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: "dummy", OPENAI_MODEL: "scripted" };
    return { PATH: process.env.PATH, HOME: home, ...model };
  },
  buildCommand: (prompt, resume) => ["qwen", "--yolo", "-p", prompt, ...(resume ? ["--continue"] : [])],
};

/** The agents whose spans come from the journal, because ConstraintGuard has no reader for their transcripts. */
export const journalAgents = { "Copilot CLI": copilotCli, OpenCode: opencode, "Qwen Code": qwenCode };

export function runAgent([program, ...args]: string[], cwd: string, env: object) {
  if (!agentBinDirectory) throw new Error("CG_TEST_AGENT_CLIS is not set: source .ci/setup/agent-clis.sh");
  return new Promise<string>((resolve, reject) => {
    const child = execFile(
      join(agentBinDirectory, program),
      args,
      { cwd, env: env as NodeJS.ProcessEnv, timeout: 90_000 },
      (error, stdout) => (error ? reject(error) : resolve(stdout)),
    );
    child.stdin?.end();
  });
}
