import { hash } from "node:crypto";
import { countInputTokens } from "../../budget/cost/usage.ts";
import type { CacheEvidence } from "../../events.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import type { ModelReply, ModelRequest } from "../calls.ts";
import type { HistoryDiff } from "./diff.ts";
import type { ParsedRequest } from "./host.ts";
import { isModelOutput, isSamePart, type Part } from "./parts.ts";

/** The serialized form of `PrefixChanges`. The property names are part of the stored format. */
export interface PrefixChangesState {
  toolsDigest?: string;
  policyDigest?: string;
  clearedResultCount?: number;
}

/** No provider caches a shorter request, so its tools are not hashed. */
const MIN_CACHED_TOKENS = 1024;
const jsonSchemas = new WeakMap<object, unknown>();

/** Finds the first difference between the requests of one thread, which is where a cached prefix stops matching. */
export class PrefixChanges {
  readonly state: PrefixChangesState;
  /** These describe the requests since the last reply, because a request that fails leaves the cache unchanged. */
  #change: CacheEvidence["change"];
  #isNewBranch = false;

  constructor(state?: PrefixChangesState) {
    this.state = { ...state };
  }

  /** Records a request. `previous` is the thread before it has applied `diff`. */
  recordRequest(
    previous: { parts: readonly Part[]; system: Part | undefined },
    { request, reader, system }: ParsedRequest,
    { parts, commonPrefixLength, previousIndexes, added }: HistoryDiff,
    policyDigest: string | undefined,
  ): void {
    const isPolicyChanged = policyDigest !== this.state.policyDigest;
    this.state.policyDigest = policyDigest;
    if (!request.held?.withSystem && (isPolicyChanged || !isSamePart(previous.system, system)))
      this.#change = { cause: "system_changed" };
    if (commonPrefixLength >= previous.parts.length) return;
    // A rewind, a regenerated reply or an unrelated request neither keeps a later message nor adds the model's reply.
    if (previousIndexes.every((index) => index < 0) && !added.some(isModelOutput)) this.#isNewBranch = true;
    const isInSystemPrompt = [previous.parts, parts].some(
      (history) => history.findIndex(({ kind }) => kind !== "system") > commonPrefixLength,
    );
    const messageIndex = Math.max(reader.getMessageIndex(commonPrefixLength + 1) - 1, 0);
    this.#change ??= isInSystemPrompt ? { cause: "system_changed" } : { cause: "history_changed", messageIndex };
  }

  /** Returns what is known about the cached prefix of the call that sent `request` and received `reply`. */
  recordReply(request: ModelRequest<unknown>, { usage, cache, checkpoint, clearedResults }: ModelReply): CacheEvidence {
    // A request with a named cache reads that cache, not the prefix of the previous request.
    if (request.compacts || request.startsWithCache) return { isStandalone: true };
    const { state } = this;
    let change = this.#change;
    if ((clearedResults ?? 0) > (state.clearedResultCount ?? 0)) change ??= { cause: "history_changed" };
    state.clearedResultCount = clearedResults || undefined;
    if (!request.held?.withSystem) {
      const isCacheable = usage !== undefined && countInputTokens(usage) >= MIN_CACHED_TOKENS;
      const digest = isCacheable ? hashTools(request.tools ?? []) : undefined;
      // Tools precede the system prompt in a cached prefix.
      if (digest && state.toolsDigest && digest !== state.toolsDigest) change = { cause: "tools_changed" };
      state.toolsDigest = digest;
    }
    const isNewBranch = this.#isNewBranch || checkpoint !== undefined || cache?.isNewBranch;
    this.#change = undefined;
    this.#isNewBranch = false;
    return { change, isNewBranch, diagnosis: cache?.diagnosis, ttlMs: cache?.ttlMs };
  }
}

/** Returns a digest of `tools`, or undefined if they cannot be serialized. */
function hashTools(tools: readonly unknown[]): string | undefined {
  return runIgnoringErrors(() => hash("sha1", JSON.stringify(tools.map(getToolDefinition)), "base64"));
}

/** Returns the definition of `tool`. The JSON form of a tool object that has a `schema` omits its definition. */
function getToolDefinition(tool: unknown): unknown {
  const { name, description, schema } = Object(tool) as Record<string, unknown>;
  if (schema === undefined) return tool;
  const { toJSONSchema } = Object(schema) as { toJSONSchema?: () => unknown };
  const serializeSchema = (): unknown => runIgnoringErrors(() => JSON.stringify(toJSONSchema?.call(schema)));
  // The JSON form of a validation library's schema object depends on which of its lazy properties have been read.
  const isValidator = "~standard" in Object(schema);
  return [name, description, isValidator ? jsonSchemas.getOrInsertComputed(schema as object, serializeSchema) : schema];
}
