// Claude Code limits the length of each hook's context, so a policy that exceeds the pin is divided among several hooks.
import type { HookCallback, HookInput, HookJSONOutput } from "@anthropic-ai/claude-agent-sdk";
import type { Rule } from "../../src/events.ts";
import { formatPolicyPin } from "../../src/guard/add-policy.ts";
import { PolicyText } from "../../src/guard/policy-text.ts";
import { claudeCodeHookProtocol } from "../../src/harnesses/claude-code/hook-protocol.ts";

/** The length that a pin's markers and headings take, and that a list marker adds to each rule. */
const PIN_OVERHEAD_LENGTH = 200;
const ENTRY_OVERHEAD_LENGTH = 8;

/** Returns pins that together contain all policy `rules`, each within the length limit of a hook. */
export function formatPolicyPins(rules: readonly Rule[]): string[] {
  const maxLength = (claudeCodeHookProtocol.maxContextLength ?? Infinity) - PIN_OVERHEAD_LENGTH;
  const groups: Rule[][] = [];
  let groupLength = 0;
  for (const rule of rules) {
    const length = rule.text.length + ENTRY_OVERHEAD_LENGTH;
    const group = groupLength + length <= maxLength ? groups.at(-1) : undefined;
    if (group) group.push(rule);
    else groups.push([rule]);
    groupLength = group ? groupLength + length : length;
  }
  return groups.map((group) => formatPolicyPin(new PolicyText(group).text ?? ""));
}

/**
 * Returns `count` callbacks that call `handleEvent` once for each event, in whatever order they run. Each callback
 * returns the output at its own index.
 */
export function createSharedCallbacks(
  count: number,
  handleEvent: (payload: HookInput) => Promise<HookJSONOutput[]>,
): HookCallback[] {
  const pendingEvents = new Map<string, { outputs: Promise<HookJSONOutput[]>; remainingCount: number }>();
  return Array.from({ length: count }, (_, index) => async (payload) => {
    const key = count > 1 ? JSON.stringify(payload) : "";
    const event = pendingEvents.getOrInsertComputed(key, () => ({
      outputs: handleEvent(payload),
      remainingCount: count,
    }));
    if (--event.remainingCount === 0) pendingEvents.delete(key);
    return (await event.outputs)[index] ?? {};
  });
}
