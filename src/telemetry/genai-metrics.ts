/** Converts findings to measurements of the metrics in `GEN_AI_METRICS`. */
import type { ChatFinding, Finding } from "../findings.ts";
import { sanitizeErrorType, truncateName } from "./content.ts";
import type { GenAiMetricName } from "./conventions.ts";
import { SPANS, type SpanAttributes } from "./names.ts";
import { describeChatStart, type TelemetryContext } from "./spans.ts";

export type MeasurementRecorder = (name: GenAiMetricName, value: number, labels: SpanAttributes) => void;

/** The values that only an integration that observes the running operation has. */
export interface LiveMeasurements {
  /** `server.address` and `server.port` of a model call. */
  server?: SpanAttributes;
  /** For each output chunk of a stream, the seconds since the previous one or since the start of the call. */
  chunkIntervals?: number[];
  /** The calls that the main thread made in a turn. */
  callCounts?: { chat: number; tool: number };
}

const getDurationSeconds = ({ startTime, time }: Finding): number => Math.max(time - startTime, 0) / 1000;

function addErrorType(labels: SpanAttributes, errorType: string | undefined): SpanAttributes {
  return errorType ? { ...labels, "error.type": sanitizeErrorType(errorType) } : labels;
}

/** Calls `record` with each measurement of `finding`. */
export function measureFinding(
  finding: Finding,
  context: TelemetryContext,
  record: MeasurementRecorder,
  live: LiveMeasurements = {},
): void {
  const agentLabels = context.agentName === undefined ? undefined : { "gen_ai.agent.name": context.agentName };
  if (finding.type === "chat") measureModelCall(finding, context, record, live);
  else if (finding.type === "tool" && (finding.outcome === "ok" || finding.outcome === "failed")) {
    const labels = { "gen_ai.tool.name": truncateName(finding.call.name), ...agentLabels };
    const errorType = finding.outcome === "failed" ? "tool_error" : undefined;
    record("gen_ai.execute_tool.duration", getDurationSeconds(finding), addErrorType(labels, errorType));
  } else if (finding.type === "turn") {
    const labels = { "gen_ai.operation.name": SPANS.turn, ...agentLabels };
    record("gen_ai.invoke_agent.duration", getDurationSeconds(finding), addErrorType(labels, finding.errorType));
    if (!live.callCounts) return;
    record("gen_ai.invoke_agent.inference_calls", live.callCounts.chat, labels);
    record("gen_ai.invoke_agent.tool_calls", live.callCounts.tool, labels);
  }
}

function measureModelCall(
  finding: ChatFinding,
  context: TelemetryContext,
  record: MeasurementRecorder,
  { server, chunkIntervals = [] }: LiveMeasurements,
): void {
  const { usage, responseModel, reasoningTokens } = finding;
  const { attributes } = describeChatStart(finding, context);
  const labels: SpanAttributes = {
    "gen_ai.operation.name": SPANS.chat,
    "gen_ai.provider.name": attributes["gen_ai.provider.name"],
    ...server,
  };
  if (finding.model) labels["gen_ai.request.model"] = attributes["gen_ai.request.model"];
  if (responseModel) labels["gen_ai.response.model"] = truncateName(responseModel);

  const inputTokens = usage ? usage.input + usage.cache_read + usage.cache_write : 0;
  const outcomeLabels = addErrorType(labels, finding.errorType);
  record("gen_ai.client.inference.duration", getDurationSeconds(finding), outcomeLabels);
  record("gen_ai.client.inference.operation.input_tokens", inputTokens, outcomeLabels);
  record("gen_ai.client.inference.operation.output_tokens", usage?.output ?? 0, outcomeLabels);
  for (const [index, seconds] of chunkIntervals.entries()) {
    if (index === 0) record("gen_ai.client.inference.time_to_first_chunk", seconds, labels);
    else record("gen_ai.client.inference.time_per_output_chunk", seconds, labels);
  }
  if (!usage) return;

  const usageLabels = { ...labels, "gen_ai.token.modality": "unknown" };
  const addTokens = (name: GenAiMetricName, tokenCount = 0, counterLabels: SpanAttributes = usageLabels): void => {
    if (tokenCount > 0) record(name, tokenCount, counterLabels);
  };
  addTokens("gen_ai.client.inference.usage.input_tokens", inputTokens);
  addTokens("gen_ai.client.inference.usage.output_tokens", usage.output);
  addTokens("gen_ai.client.inference.usage.cache_read.input_tokens", usage.cache_read);
  addTokens("gen_ai.client.inference.usage.cache_write.input_tokens", usage.cache_write);
  addTokens("gen_ai.client.inference.usage.reasoning.output_tokens", reasoningTokens, labels);
}
