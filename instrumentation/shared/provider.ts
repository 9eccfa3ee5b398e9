const PROVIDER_PATTERNS: [RegExp, string][] = [
  [/azure/i, "azure.ai.openai"],
  [/bedrock/i, "aws.bedrock"],
  [/vertex/i, "gcp.vertex_ai"],
  [/google|gemini/i, "gcp.gemini"],
  [/anthropic/i, "anthropic"],
  [/openai/i, "openai"],
  [/mistral/i, "mistral"],
  [/xai/i, "x_ai"],
];

/** Converts an SDK's provider `name`, such as "openai.responses", to a `gen_ai.provider.name` value. */
export function normalizeProviderName(name: string | undefined): string | undefined {
  return name && (PROVIDER_PATTERNS.find(([pattern]) => pattern.test(name))?.[1] ?? name.split(".")[0]);
}
