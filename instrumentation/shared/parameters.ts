import type { RequestParameters } from "../../src/telemetry/request-attributes.ts";
import { toJsonObject } from "../../src/util/json-fields.ts";

const OUTPUT_TYPES = new Map<unknown, RequestParameters["outputType"]>([
  ["text", "text"],
  ["text/plain", "text"],
  ["json", "json"],
  ["json_object", "json"],
  ["json_schema", "json"],
  ["application/json", "json"],
]);

const getProperty = (value: unknown, key: string): unknown => (value ? toJsonObject(value)[key] : undefined);

/**
 * Reads the generation settings of any SDK from `settings`. The SDKs differ only in the spelling of these properties.
 * Values are not checked here, because `createRequestAttributes` omits those of the wrong type.
 */
export function parseParameters(settings: unknown, stream?: boolean): RequestParameters {
  const fields = toJsonObject(settings);
  const stop = fields.stop ?? fields.stop_sequences ?? fields.stopSequences;
  const format =
    fields.response_format ??
    fields.responseFormat ??
    getProperty(fields.text, "format") ??
    getProperty(fields.output_config, "format");
  return {
    maxTokens:
      fields.max_completion_tokens ??
      fields.max_tokens ??
      fields.max_output_tokens ??
      fields.maxTokens ??
      fields.maxOutputTokens,
    choiceCount: fields.n ?? fields.candidateCount,
    temperature: fields.temperature,
    topP: fields.top_p ?? fields.topP,
    topK: fields.top_k ?? fields.topK,
    frequencyPenalty: fields.frequency_penalty ?? fields.frequencyPenalty,
    presencePenalty: fields.presence_penalty ?? fields.presencePenalty,
    seed: fields.seed,
    stopSequences: typeof stop === "string" ? [stop] : stop,
    stream: stream ?? fields.stream === true,
    reasoningLevel:
      fields.reasoning_effort ??
      getProperty(fields.reasoning, "effort") ??
      getProperty(fields.output_config, "effort") ??
      getProperty(fields.thinkingConfig, "thinkingLevel") ??
      fields.reasoning,
    outputType: OUTPUT_TYPES.get(getProperty(format, "type") ?? fields.responseMimeType),
  } as RequestParameters;
}
