/** The release of the OpenTelemetry GenAI semantic conventions that all telemetry follows, and its metrics. */

export const CONVENTIONS_VERSION = "0.1.0";
export const SCHEMA_URL: string = `https://opentelemetry.io/schemas/semconv-genai-dev/${CONVENTIONS_VERSION}-dev`;

const CALL_SECONDS = [0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92];
// biome-ignore format: one list a line
const TURN_SECONDS = [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 51.2, 102.4, 204.8, 409.6, 900, 1800, 3600, 7200, 14400, 43200, 86400];
const TOKEN_COUNTS = [1, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 262144, 1048576, 4194304, 16777216, 67108864];
const CALL_COUNTS = [1, 2, 4, 8, 16, 32, 64, 128];

/** A metric with `boundaries` is a histogram, and any other is a counter. Only a duration has fractional values. */
export type GenAiMetric = readonly [unit: "s" | `{${string}}`, description: string, boundaries?: number[]];

export type GenAiMetricName =
  | `gen_ai.client.inference.${"duration" | "time_to_first_chunk" | "time_per_output_chunk"}`
  | `gen_ai.client.inference.operation.${"input" | "output"}_tokens`
  | `gen_ai.client.inference.usage.${"input" | "output" | "cache_read.input" | "cache_write.input" | "reasoning.output"}_tokens`
  | `gen_ai.invoke_agent.${"duration" | "inference_calls" | "tool_calls"}`
  | "gen_ai.execute_tool.duration";

// biome-ignore format: one entry a line
export const GEN_AI_METRICS: Readonly<Record<GenAiMetricName, GenAiMetric>> = {
  "gen_ai.client.inference.duration": ["s", "Duration of a model call.", CALL_SECONDS],
  "gen_ai.client.inference.time_to_first_chunk": ["s", "Time until the first output of a stream.", CALL_SECONDS],
  "gen_ai.client.inference.time_per_output_chunk": ["s", "Time between two outputs of a stream.", CALL_SECONDS],
  "gen_ai.client.inference.operation.input_tokens": ["{token}", "Input tokens of one model call.", TOKEN_COUNTS],
  "gen_ai.client.inference.operation.output_tokens": ["{token}", "Output tokens of one model call.", TOKEN_COUNTS],
  "gen_ai.client.inference.usage.input_tokens": ["{token}", "Input tokens, cached ones included."],
  "gen_ai.client.inference.usage.output_tokens": ["{token}", "Output tokens, reasoning included."],
  "gen_ai.client.inference.usage.cache_read.input_tokens": ["{token}", "Input tokens read from the provider's cache."],
  "gen_ai.client.inference.usage.cache_write.input_tokens": ["{token}", "Input tokens written to the provider's cache."],
  "gen_ai.client.inference.usage.reasoning.output_tokens": ["{token}", "Output tokens spent on reasoning."],
  "gen_ai.invoke_agent.duration": ["s", "Duration of a turn.", TURN_SECONDS],
  "gen_ai.invoke_agent.inference_calls": ["{inference_call}", "Model calls in one turn, without those of subagents.", CALL_COUNTS],
  "gen_ai.invoke_agent.tool_calls": ["{tool_call}", "Tool calls in one turn, without those of subagents.", CALL_COUNTS],
  "gen_ai.execute_tool.duration": ["s", "Duration of a tool call that ran.", CALL_SECONDS],
};
