/** The budget, waste, cost and drift totals of a session. The property names are part of the public API and of the stored formats. */

import type { CacheMissCause, WasteKind, Zone } from "./events.ts";

/** The caps on tool result tokens and on files read. An omitted cap is unlimited. */
export interface Budget {
  max_tokens?: number;
  max_files?: number;
  max_tokens_per_file?: number;
}

/** The token totals of a read log, with the caps that it exceeds. */
export interface BudgetReport {
  total_tokens: number;
  file_count: number;
  over_budget: boolean;
  overages: { cap: keyof Budget; limit: number; actual: number; path?: string }[];
  unused: { path: string; tokens: number }[];
  unused_tokens: number;
  utilization: number;
  waste_ratio: number;
}

/** A tool result that is classified as waste. */
export interface WasteItem {
  kind: WasteKind;
  proven: boolean;
  tool: string;
  /** The path of the file that was read. It is relative to the project root if the file is inside the project. */
  path?: string;
  /** For a result with no `path`, the start of the command line or of the JSON arguments, with secrets masked. */
  command?: string;
  /** For an `overlap`, the number of repeated lines. */
  lines?: number;
  /** The size of the repeated part of the result. */
  tokens: number;
  /** `tokens` multiplied by the number of subsequent model calls whose context included the result. */
  carried_tokens: number;
  /** The cost of caching and carrying `tokens`, in US dollars. It is undefined if no priced call carried them. */
  usd?: number;
  turn: number;
}

/** The totals of one kind of waste. `usd` omits unpriced calls. */
export interface WasteTotals {
  count: number;
  tokens: number;
  carried_tokens: number;
  usd: number;
}

/** A part of the requests, summed over all model calls. `usd` omits unpriced calls. */
export interface ContextShare {
  carried_tokens: number;
  usd: number;
}

/** The input tokens and the input cost of a session, divided into three parts that add up to them. */
export interface ContextBreakdown extends ContextShare {
  /** What precedes the conversation in the first request of each thread: system prompt, tools and rule files. */
  prefix: ContextShare;
  /** `tools` is in descending order of cost. */
  tool_results: ContextShare & { tools: (ContextShare & { tool: string })[] };
  /** The remainder: messages, tool calls, reasoning, summaries and injected text. */
  conversation: ContextShare;
}

/** A budget report that is derived from events. `unused` and `unused_tokens` include only proven waste. */
export interface SessionBudget extends BudgetReport {
  /** Indicates that token counts are estimated as the character count divided by 4. */
  estimated: true;
  /** Always 0, because only proven waste is reported. */
  suspected_tokens: number;
  /** The totals of `failed` and `unreferenced` are always 0. */
  waste: Record<WasteKind | "failed" | "unreferenced", WasteTotals>;
  /** The results that were fetched again after eviction from the context. They do not count as waste. */
  refetched: { count: number; tokens: number };
}

/** The cost of one model's work on a call, in US dollars. `usd` is undefined if the model is unpriced. */
export interface ModelCost {
  model: string;
  usd: number | undefined;
}

/** The cost of a session. If `unpriced_calls` is not 0, `usd` is a lower bound. */
export interface SessionCost {
  usd: number;
  /** The models that have no price. `unknown` stands for the calls whose model was not recorded. */
  unpriced_models: string[];
  /** The number of calls that `usd` omits, because they have an unpriced model or no usage. */
  unpriced_calls: number;
}

/** A model call that paid again for a prefix that was in the provider's cache. */
export interface CacheMissItem {
  turn: number;
  cause: CacheMissCause;
  tokens: number;
  /** The cost over that of a hit, in US dollars. It is undefined if the model is unpriced. */
  usd?: number;
  /** The 0-based index of the first message that changed, if the integration sees the requests. */
  message_index?: number;
  /** For `expired`, the time since the previous call started. */
  idle_seconds?: number;
}

export interface CacheMissTotals {
  count: number;
  tokens: number;
  usd: number;
}

/** The cache misses of a session. `items` has the 100 costliest, in chronological order. */
export interface CacheMisses extends CacheMissTotals {
  by_cause: Partial<Record<CacheMissCause, CacheMissTotals>>;
  items: CacheMissItem[];
}

/** The drift points and the blocked write count of one file. */
export interface DriftFile {
  path: string;
  zone: Zone;
  points: number;
  changed: boolean;
  blocked: number;
  /** True if the change was detected only after a tool call, so the user may have made it. */
  suspected: boolean;
}

/** The drift score of a task, with the files that contributed to it. */
export interface DriftReport {
  /** What set the boundary. With `policy` there is none, and only the protected paths apply. */
  source: "plan" | "contract" | "policy";
  task?: string;
  drift_score: number;
  threshold: number;
  over_threshold: boolean;
  files: DriftFile[];
  /** The paths of the changed files in the `outside`, `excluded` and `protected` zones. */
  out_of_scope: string[];
  blocked: number;
}
