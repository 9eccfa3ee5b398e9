import { type JsonObject, toOptionalString } from "../../util/json-fields.ts";

/** The keys of this state are stored in transcript cursors. */
export interface SubagentState {
  /** Whether the file belongs to a subagent, whose rows are then the main thread. It is set by the first message. */
  ownFile?: boolean;
  /**
   * Old versions identify an inline subagent only by its `parentUuid` chain. `last` is the uuid of the chain's latest
   * row, and `agent` is that of its first row.
   */
  chains: { last: string; agent: string }[];
}

const MAX_CHAIN_COUNT = 32;

/** Returns the id of the inline subagent that wrote `row`, or undefined if `row` belongs to the main thread. */
export function resolveAgentId(state: SubagentState, row: JsonObject, uuid: string): string | undefined {
  const id = toOptionalString(row.agentId);
  state.ownFile ??= row.isSidechain === true && id !== undefined;
  if (row.isSidechain !== true || state.ownFile) return undefined;
  if (id) return id;
  const parent = row.parentUuid ?? row.logicalParentUuid;
  let chain = parent ? (state.chains.find(({ last }) => last === parent) ?? state.chains.at(-1)) : undefined;
  if (!chain) {
    chain = { last: uuid, agent: uuid || "subagent" };
    if (state.chains.push(chain) > MAX_CHAIN_COUNT) state.chains.shift();
  }
  chain.last = uuid;
  return chain.agent;
}
