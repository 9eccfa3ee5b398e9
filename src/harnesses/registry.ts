import { ConstraintGuardError } from "../errors.ts";
import { antigravity } from "./antigravity/definition.ts";
import { claudeCode } from "./claude-code/definition.ts";
import { codex } from "./codex/definition.ts";
import { copilotCli } from "./copilot-cli/definition.ts";
import { cursor } from "./cursor/definition.ts";
import { geminiCli } from "./gemini-cli/definition.ts";
import type { HarnessDefinition, HarnessWith } from "./harness.ts";
import type { HookPayload } from "./hook-protocol.ts";
import { opencode } from "./opencode/definition.ts";
import { qwenCode } from "./qwen-code/definition.ts";

/** Rule files are read in this order. If several definitions match a hook payload, the last one is used. */
const DEFINITIONS = [claudeCode, codex, geminiCli, cursor, antigravity, copilotCli, opencode, qwenCode] as const;

export type HarnessName = (typeof DEFINITIONS)[number]["name"];
export type HookHarnessDefinition = HarnessWith<"hookProtocol", HarnessName>;
/** The name of a harness whose transcripts can be read. */
export type TranscriptHarness = Extract<(typeof DEFINITIONS)[number], { getTranscriptFormat: unknown }>["name"];
export type TranscriptHarnessDefinition = HarnessWith<"getTranscriptFormat", TranscriptHarness>;
/** The name or alias of a harness, or `"text"` for a plain document. */
export type Harness = HarnessName | NonNullable<typeof copilotCli.alias> | "text";

export const HARNESS_DEFINITIONS: readonly HarnessDefinition<HarnessName>[] = DEFINITIONS;

/** The harnesses in which hooks can be installed. */
export const HOOK_HARNESSES: readonly HookHarnessDefinition[] = HARNESS_DEFINITIONS.filter(
  (harness): harness is HookHarnessDefinition => harness.hookProtocol !== undefined,
);

/** The harnesses whose transcripts can be read. */
export const TRANSCRIPT_HARNESSES: readonly TranscriptHarnessDefinition[] = HARNESS_DEFINITIONS.filter(
  (harness): harness is TranscriptHarnessDefinition => harness.getTranscriptFormat !== undefined,
);

/** The harness names of constraintguard 0.3, in the order of that release. Other registered names are accepted too. */
export const HARNESSES = Object.freeze(["text", "claude-code", "codex", "cursor", "antigravity"] as const);

/** Every value of `Harness`. */
export const ALL_HARNESSES: readonly Harness[] = [
  ...new Set([...HARNESSES, ...DEFINITIONS.flatMap(({ name, alias }) => (alias ? [name, alias as Harness] : name))]),
];

/** Throws `invalid_config` unless `name` is in `ALL_HARNESSES`. */
export function assertHarness(name: string): asserts name is Harness {
  if ((ALL_HARNESSES as readonly string[]).includes(name)) return;
  throw new ConstraintGuardError("invalid_config", `unknown harness "${name}"; use one of ${ALL_HARNESSES.join(", ")}`);
}

/** Returns the definition named `name`, or undefined if none is registered. */
export function findHarness(name: string | undefined): HarnessDefinition<HarnessName> | undefined {
  return HARNESS_DEFINITIONS.find((harness) => harness.name === name);
}

/** Returns the definition named `name`, or undefined if that harness does not support hooks. */
export function findHookHarness(name: string | undefined): HookHarnessDefinition | undefined {
  return HOOK_HARNESSES.find((harness) => harness.name === name);
}

/**
 * Returns the harness that sent a hook's `payload`. `harnessName`, from the hook's command line, takes precedence over
 * detection, unless the sender has `runsForeignHooks`. Returns undefined for any other sender that is not `harnessName`.
 */
export function detectHookHarness(payload: HookPayload, harnessName?: string): HookHarnessDefinition | undefined {
  const matchesPayload = (harness: HarnessDefinition): boolean => harness.matchesHookPayload?.(payload) === true;
  const foreignSender = HOOK_HARNESSES.find(
    (harness) => harness.hookProtocol.runsForeignHooks && matchesPayload(harness),
  );
  if (foreignSender) return foreignSender;
  const harness = harnessName === undefined ? HOOK_HARNESSES.findLast(matchesPayload) : findHookHarness(harnessName);
  return harness?.hookProtocol.isForeignPayload?.(payload) ? undefined : harness;
}
