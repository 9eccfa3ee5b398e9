/**
 * Detects a repeated delivery of one event. A harness runs every matching hook, so an event arrives twice if hooks are
 * in two settings files, such as the project's and the user's.
 */
import { statSync } from "node:fs";
import type { HookEvent, HookPayload } from "../../harnesses/hook-protocol.ts";
import { hashToHex64 } from "../../util/hashes.ts";
import { runIgnoringErrors } from "../../util/try.ts";

/** Identifies the event of one hook invocation. The property names are part of the journal format. */
export interface HookIdentity {
  /** The hash of the parsed event. It is equal for all deliveries of one event. */
  key: string;
  /** The id of the tool call, or its timestamp if the harness sends no id. It is undefined for other events. */
  call?: string;
  agent?: string;
  time: number;
}

/** A harness starts all hooks of an event together, so they arrive within this interval even under load. */
const DUPLICATE_WINDOW_MS = 30_000;
const MAX_HASHED_CALL_LENGTH = 256;
export const MAX_RECENT_HOOK_COUNT = 64;

/** Returns the identity of `hookEvent`, or undefined if a second delivery cannot be distinguished from a new event. */
export function identifyHook(
  hookEvent: HookEvent,
  payload: HookPayload,
  { time, agent }: { time: number; agent?: string },
): HookIdentity | undefined {
  // Loading a rule file is idempotent. The harness does not await this hook, so it must not supersede another event.
  if (hookEvent.kind === "rule_file") return undefined;
  const toolCall =
    hookEvent.kind === "before_tool"
      ? hookEvent.call
      : hookEvent.kind === "after_tool"
        ? hookEvent.results[0]?.call
        : undefined;
  const timestamp = toolCall?.id ? undefined : payload.timestamp;
  const call = toolCall && (toolCall.id || String(timestamp ?? ""));
  if (call === "") return undefined;
  // A resume has no turn id, so the size of the transcript distinguishes it from the previous one.
  const position =
    hookEvent.kind === "start" && hookEvent.resumed
      ? runIgnoringErrors(() => statSync(String(payload.transcript_path)).size)
      : (payload.prompt_id ?? payload.turn_id);
  const eventText = JSON.stringify([agent, position, timestamp, hookEvent]);
  // A call is identified by `call`. Hashing all of its content would slow the hook before the tool.
  const key = hashToHex64(
    call ? `${call} ${eventText.length} ${eventText.slice(0, MAX_HASHED_CALL_LENGTH)}` : eventText,
  );
  return { key, call, agent, time };
}

/**
 * Returns true if `hook` equals the latest of `recentHooks` for its tool call or, if it has no call, for its agent.
 * Calls are compared separately because they run in parallel.
 */
export function isRepeatedHook(hook: HookIdentity, recentHooks: readonly HookIdentity[]): boolean {
  const latestHook = recentHooks.findLast(
    ({ call, agent }) => agent === hook.agent && (hook.call === undefined || call === hook.call),
  );
  return latestHook?.key === hook.key && hook.time - latestHook.time < DUPLICATE_WINDOW_MS;
}
