/** The code that is needed only when a model is called. `register` loads it then, because it is most of the library. */
export { createAnthropicInterceptors } from "../anthropic/client.ts";
export { guardBedrock } from "../bedrock/index.ts";
export { createChatsInterceptors, createModelsInterceptors } from "../google-genai/client.ts";
export { createOpenAIInterceptors } from "../openai/client.ts";
export { createInstrumentationGuard } from "./create-guard.ts";
