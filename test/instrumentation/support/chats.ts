/** Provides one `Chat` interface for running a conversation through each SDK. */
import { execSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { query } from "@anthropic-ai/claude-agent-sdk";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { guardQuery } from "../../../instrumentation/claude-agent-sdk/index.ts";
import { createGuard, type Finding, type Guard, type GuardOptions } from "../../../src/index.ts";
import { createClaudeEnvironment, handleAnthropicMessages, startScriptedModel } from "../../support/scripted-model.ts";
import { drivers, type Tool } from "./drivers.ts";
import { createUserMessage, type Message, Script, type Step } from "./script.ts";

export function createProjectDirectory(files: Record<string, string> = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "cg-wrapper-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  for (const [name, text] of Object.entries(files)) writeTextFile(join(root, name), text);
  return root;
}

function writeTextFile(file: string, text: string) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
  return "Saved.";
}

export function createRecordingGuard(options: GuardOptions = {}) {
  const findings: Finding[] = [];
  const guard = createGuard({ ...options, onFinding: (finding) => findings.push(finding) });
  const getFindings = <Type extends Finding["type"]>(type: Type) =>
    findings.filter((finding): finding is Extract<Finding, { type: Type }> => finding.type === type);
  return { guard, findings, getFindings };
}

export const countOccurrences = (text: string, substring: string) => text.split(substring).length - 1;

export interface ChatOptions {
  guard?: Guard;
  root?: string;
  system?: string;
  /** The conversation ID. If it is `null`, the calls are made outside `guard.run`. */
  id?: string | null;
}

export interface Chat {
  sendPrompt(prompt: string, ...steps: Step[]): Promise<void>;
  /** Replaces the whole history with a summary. */
  summarizeHistory(): Promise<void>;
  /** The concatenated message text of each model request. */
  readonly contexts: string[];
}

export const SUMMARY = "The user asked for work on the parser, and the work so far went well.";

function runInConversation<T>({ guard, id = "chat" }: ChatOptions, callback: () => Promise<T>) {
  return guard && id !== null ? guard.run({ conversationId: id }, callback) : callback();
}

function createTools(root = "/"): Tool[] {
  const path = z.string();
  return [
    {
      name: "Read",
      schema: z.object({ file_path: path }),
      execute: ({ file_path }) => readFileSync(resolve(root, file_path), "utf8"),
    },
    {
      name: "Write",
      schema: z.object({ file_path: path, content: z.string() }),
      execute: ({ file_path, content }) => writeTextFile(resolve(root, file_path), content),
    },
    {
      name: "Bash",
      schema: z.object({ command: z.string() }),
      execute: ({ command }) => `${execSync(command, { cwd: root })}Ran.`,
    },
  ];
}

/** A chat whose `history` is stored by the application. The SDK's message objects are rebuilt for each turn. */
export class LocalHistoryChat implements Chat {
  history: Message[] = [];
  readonly script = new Script();
  readonly #sdk: string;
  readonly #stream: boolean;
  readonly options: ChatOptions;

  constructor(sdk: string, stream: boolean, options: ChatOptions) {
    this.#sdk = sdk;
    this.#stream = stream;
    this.options = options;
  }

  get contexts() {
    return this.script.requests.map(({ messages }) => messages.map(({ text }) => text).join("\n"));
  }

  async sendPrompt(prompt: string, ...steps: Step[]) {
    const { script } = this;
    const previousReplyCount = script.replies.length;
    this.history.push(createUserMessage(prompt));
    script.steps.push(...steps);
    await this.sendHistory(this.history, this.options.system, createTools(this.options.root));
    const replies = script.replies.slice(previousReplyCount);
    const results = script.lastRequest.messages.filter(({ role }) => role === "tool").slice(1 - replies.length);
    for (const [index, { text = "", call }] of replies.entries()) {
      if (call) this.history.push({ role: "call", call }, { role: "result", id: call.id, text: results[index].text });
      else this.history.push({ role: "assistant", text });
    }
  }

  sendHistory(history: Message[], system?: string, tools: Tool[] = []) {
    const { options, script } = this;
    return runInConversation(options, () =>
      drivers[this.#sdk]({ guard: options.guard, script, system, history, tools, stream: this.#stream }),
    );
  }

  async summarizeHistory() {
    this.history = [createUserMessage(`Summary of the conversation so far:\n${SUMMARY}`)];
  }
}

/** A chat whose history is stored by Claude Code. Each turn resumes the same session. */
export class ClaudeChat implements Chat {
  readonly messages: unknown[] = [];
  readonly #model = startScriptedModel(handleAnthropicMessages, [], SUMMARY);
  readonly #home = createProjectDirectory();
  readonly #cwd: string;
  #requests: { kind: string; context: string }[] = [];
  #sessionId: string | undefined;
  readonly options: ChatOptions;
  readonly #extraOptions;

  constructor(options: ChatOptions, extraOptions = {}) {
    this.options = options;
    this.#extraOptions = extraOptions;
    this.#cwd = options.root ?? createProjectDirectory();
  }

  get summaryRequests() {
    return this.#requests.filter(({ kind }) => kind === "summary").map(({ context }) => context);
  }

  get contexts() {
    return this.#requests.filter(({ kind }) => kind === "turn").map(({ context }) => context);
  }

  async sendPrompt(prompt: string, ...steps: (Step & { full?: boolean })[]) {
    const { guard, system } = this.options;
    const model = await this.#model;
    this.#requests = model.requests;
    model.steps.push(...steps);
    const options = {
      cwd: this.#cwd,
      env: createClaudeEnvironment(model.url, this.#home),
      resume: this.#sessionId,
      systemPrompt: system,
      permissionMode: "acceptEdits" as const,
      allowedTools: ["Bash"],
      ...this.#extraOptions,
    };
    await runInConversation(this.options, async () => {
      for await (const message of (guard ? guardQuery(query, guard) : query)({ prompt, options })) {
        this.messages.push(message);
        this.#sessionId = message.session_id ?? this.#sessionId;
      }
    });
  }

  summarizeHistory() {
    return this.sendPrompt("/compact");
  }
}

export const localHistoryChats = Object.keys(drivers).flatMap((sdk) =>
  (sdk === "a hand-written loop" ? [false] : [false, true]).map((stream) => ({
    name: stream ? `${sdk}, streaming` : sdk,
    createChat: (options: ChatOptions) => new LocalHistoryChat(sdk, stream, options),
  })),
);

export const allChats: { name: string; tags?: string[]; createChat(options: ChatOptions): Chat }[] = [
  ...localHistoryChats,
  { name: "Claude Agent SDK", tags: ["integration"], createChat: (options) => new ClaudeChat(options) },
];
