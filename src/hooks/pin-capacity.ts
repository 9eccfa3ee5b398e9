import { DEFAULT_PIN_TOKENS } from "../engine/pending-pin.ts";
import { Session } from "../engine/session.ts";
import type { HookHarnessDefinition } from "../harnesses/registry.ts";
import { createOfflineWorkspace } from "../project/offline-workspace.ts";
import type { Policy } from "../project/policy.ts";
import { Scope } from "../scope/scope.ts";
import { CHARACTERS_PER_TOKEN } from "../tokens.ts";

/** Returns a warning for the one of `harnesses` with the lowest limit, if its pin cannot contain every policy rule. */
export function findPinOverflow(policy: Policy, harnesses: readonly HookHarnessDefinition[]): string | undefined {
  const [harness] = harnesses.toSorted((a, b) => a.hookProtocol.maxContextLength - b.hookProtocol.maxContextLength);
  if (!harness) return undefined;
  const workspace = createOfflineWorkspace("/");
  const session = new Session({ workspace, policy, scope: new Scope({ policy: policy.scope }, workspace) });
  const pin = session.getPendingPin({ maxCharacters: harness.hookProtocol.maxContextLength, shouldRepin: () => true });
  const omittedCount = pin ? pin.omitted.length : session.ruleStore.getActiveRules().length;
  return omittedCount > 0 ? formatPinOverflow(omittedCount, policy, harness) : undefined;
}

/** Formats the warning that `omittedCount` rules of `policy` exceed the pin limit, with the limit and the fix. */
export function formatPinOverflow(omittedCount: number, policy: Policy, harness: HookHarnessDefinition): string {
  const { maxContextLength } = harness.hookProtocol;
  const maxTokens = policy.pin?.max_tokens ?? DEFAULT_PIN_TOKENS;
  const harnessLimit = `${harness.title} accepts at most ${maxContextLength} characters from a hook`;
  const cause =
    maxTokens * CHARACTERS_PER_TOKEN < maxContextLength
      ? `pin.max_tokens is ${maxTokens}. Raise it (${harnessLimit}), shorten the rules`
      : `${harnessLimit}. Shorten the rules`;
  return `${omittedCount} of the ${policy.constraints?.length ?? 0} policy rules do not fit in the pin and are not shown to the agent, although their checks apply: ${cause}, or move some to the agent's instructions file.`;
}
