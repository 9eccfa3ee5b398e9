/** The definitions in release 0.1.0 of the GenAI semantic conventions. None is derived from the product's registry. */

export const SCHEMA_URL = "https://opentelemetry.io/schemas/semconv-genai-dev/0.1.0-dev";

const prefixNames = (names: string) => names.split(/\s+/).map((name) => `gen_ai.${name}`);

const NAMES_BY_TYPE = {
  string: `operation.name provider.name conversation.id agent.name request.model request.reasoning.level
    request.previous_response.id response.id response.model output.type tool.name tool.call.id token.modality
    evaluation.name evaluation.score.label evaluation.explanation`,
  int: `request.max_tokens request.choice.count request.top_k request.seed usage.input_tokens usage.output_tokens
    usage.cache_read.input_tokens usage.cache_write.input_tokens usage.reasoning.output_tokens`,
  double: `request.temperature request.top_p request.frequency_penalty request.presence_penalty
    response.time_to_first_chunk evaluation.score.value`,
  boolean: "conversation.compacted request.stream",
  "string[]": "request.stop_sequences response.finish_reasons",
  any: "system_instructions input.messages output.messages tool.call.arguments",
};

export const ATTRIBUTE_TYPES = Object.fromEntries(
  Object.entries(NAMES_BY_TYPE).flatMap(([type, names]) => prefixNames(names).map((name) => [name, type])),
);

const createSeries = (first: number, factor: number, length: number) =>
  Array.from({ length }, (_, index) => first * factor ** index);
const callSeconds = createSeries(0.01, 2, 14);
const turnSeconds = [...createSeries(0.1, 2, 13), ...[15, 30, 60, 120, 240, 720, 1440].map((minutes) => minutes * 60)];
const tokenCounts = createSeries(1, 4, 14);
const callCounts = createSeries(1, 2, 8);

const call = [
  ...prefixNames("operation.name provider.name request.model response.model"),
  "server.address",
  "server.port",
];
const failableCall = [...call, "error.type"];
const usage = [...call, "gen_ai.token.modality"];
const agent = prefixNames("operation.name agent.name");

/** A metric with `boundaries` is a histogram, and any other is a counter. */
export const METRICS = {
  "gen_ai.client.inference.duration": { unit: "s", labels: failableCall, boundaries: callSeconds },
  "gen_ai.client.inference.time_to_first_chunk": { unit: "s", labels: call, boundaries: callSeconds },
  "gen_ai.client.inference.time_per_output_chunk": { unit: "s", labels: call, boundaries: callSeconds },
  "gen_ai.client.inference.operation.input_tokens": { unit: "{token}", labels: failableCall, boundaries: tokenCounts },
  "gen_ai.client.inference.operation.output_tokens": { unit: "{token}", labels: failableCall, boundaries: tokenCounts },
  "gen_ai.client.inference.usage.input_tokens": { unit: "{token}", labels: usage },
  "gen_ai.client.inference.usage.output_tokens": { unit: "{token}", labels: usage },
  "gen_ai.client.inference.usage.cache_read.input_tokens": { unit: "{token}", labels: usage },
  "gen_ai.client.inference.usage.cache_write.input_tokens": { unit: "{token}", labels: usage },
  "gen_ai.client.inference.usage.reasoning.output_tokens": { unit: "{token}", labels: call },
  "gen_ai.invoke_agent.duration": { unit: "s", labels: [...agent, "error.type"], boundaries: turnSeconds },
  "gen_ai.invoke_agent.inference_calls": { unit: "{inference_call}", labels: agent, boundaries: callCounts },
  "gen_ai.invoke_agent.tool_calls": { unit: "{tool_call}", labels: agent, boundaries: callCounts },
  "gen_ai.execute_tool.duration": {
    unit: "s",
    labels: [...prefixNames("tool.name agent.name"), "error.type"],
    boundaries: callSeconds,
  },
};
