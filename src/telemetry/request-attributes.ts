/** Converts the settings of a model request to span attributes. */
import { truncateList, truncateName } from "./content.ts";
import { ATTRIBUTES, type SpanAttributes } from "./names.ts";

/** The generation settings of a model request. They are exported as `gen_ai.request.*` and `gen_ai.output.type`. */
export interface RequestParameters {
  maxTokens?: number;
  choiceCount?: number;
  temperature?: number;
  topP?: number;
  topK?: number;
  frequencyPenalty?: number;
  presencePenalty?: number;
  seed?: number;
  stopSequences?: readonly string[];
  stream?: boolean;
  /** The provider's name for the reasoning effort, such as `high`. */
  reasoningLevel?: string;
  outputType?: "text" | "json" | "image" | "speech";
}

const NUMERIC_ATTRIBUTES = [
  ["maxTokens", "gen_ai.request.max_tokens"],
  ["choiceCount", "gen_ai.request.choice.count"],
  ["temperature", "gen_ai.request.temperature"],
  ["topP", "gen_ai.request.top_p"],
  ["topK", "gen_ai.request.top_k"],
  ["frequencyPenalty", "gen_ai.request.frequency_penalty"],
  ["presencePenalty", "gen_ai.request.presence_penalty"],
  ["seed", "gen_ai.request.seed"],
] as const;

/** Returns the attributes of `parameters`. A value of the wrong type, such as an API's `null`, is omitted. */
export function createRequestAttributes(parameters: RequestParameters = {}): SpanAttributes {
  const attributes: SpanAttributes = {};
  for (const [key, name] of NUMERIC_ATTRIBUTES) {
    const value = parameters[key];
    if (value === undefined || (key === "choiceCount" && value === 1)) continue;
    if (ATTRIBUTES[name][0] === "int" ? Number.isSafeInteger(value) : Number.isFinite(value)) attributes[name] = value;
  }
  const { stopSequences, stream, reasoningLevel, outputType } = parameters;
  if (Array.isArray(stopSequences) && stopSequences.length > 0)
    attributes["gen_ai.request.stop_sequences"] = truncateList(stopSequences);
  if (stream) attributes["gen_ai.request.stream"] = true;
  if (typeof reasoningLevel === "string") attributes["gen_ai.request.reasoning.level"] = truncateName(reasoningLevel);
  if (outputType) attributes["gen_ai.output.type"] = outputType;
  return attributes;
}

const DEFAULT_PORTS: Record<string, number | undefined> = { "http:": 80, "https:": 443 };

let cachedServer: { url: string; attributes: SpanAttributes | undefined } | undefined;

/** Returns `server.address` and `server.port` of `url`. Its credentials, path and query are never exported. */
export function getServerAttributes(url: string | undefined): SpanAttributes | undefined {
  if (!url) return undefined;
  if (cachedServer?.url !== url) {
    const { hostname, port, protocol = "" } = URL.parse(url) ?? {};
    const portNumber = port ? Number(port) : DEFAULT_PORTS[protocol];
    const address = hostname?.replace(/^\[|\]$/g, "");
    const attributes = address && portNumber ? { "server.address": address, "server.port": portNumber } : undefined;
    cachedServer = { url, attributes };
  }
  return cachedServer.attributes;
}
