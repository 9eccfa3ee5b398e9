import type { Chat, Chats, GenerateContentParameters, GenerateContentResponse, GoogleGenAI } from "@google/genai";
import { ConstraintGuardError } from "../../src/errors.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { copyClient } from "../shared/copy-client.ts";
import { guardsByClient, type Interceptor, installInterceptors } from "../shared/interceptor.ts";
import { overrideProperty } from "../shared/override.ts";
import { generateWithGuardedTools, streamWithGuardedTools } from "./calls.ts";
import {
  type ApiClient,
  type ResponseStream,
  type SendRequest,
  sendGuardedRequest,
  streamGuardedRequest,
} from "./requests.ts";

/** The members of `Models` that the adapter wraps. The SDK has no public hook for the steps of its tool loop. */
export interface ModelsModule {
  apiClient: ApiClient;
  generateContent: SendRequest<GenerateContentResponse>;
  generateContentStream: SendRequest<ResponseStream>;
  generateContentInternal: SendRequest<GenerateContentResponse>;
  generateContentStreamInternal: SendRequest<ResponseStream>;
}

/**
 * Returns a copy of `client` whose `generateContent`, `generateContentStream` and chat calls are guarded, and whose
 * automatic function calling blocks denied calls. In a custom tool loop, run each tool with `guard.runTool`.
 *
 * @param client A Google Gen AI client, for the Gemini API or Vertex AI. It is not modified.
 * @param guard The guard from `createGuard`.
 * @throws {ConstraintGuardError} If `client` is not a supported `GoogleGenAI` instance.
 * @example
 * const gemini = guardGoogleGenAI(new GoogleGenAI({ apiKey }), guard);
 * await guard.run({ conversationId }, () => gemini.models.generateContent({ model, contents }));
 */
export function guardGoogleGenAI<Client extends Pick<GoogleGenAI, "vertexai"> & { models: object; chats: object }>(
  client: Client,
  guard: Guard,
): Client {
  const previousGuards = guardsByClient.get(client) ?? [];
  if (previousGuards.includes(guard)) return client;
  const original = client?.models as Partial<ModelsModule> | undefined;
  if (!original?.generateContentInternal || !original.generateContentStreamInternal) {
    throw new ConstraintGuardError(
      "invalid_input",
      "guardGoogleGenAI: client must be a GoogleGenAI of @google/genai 3",
    );
  }
  // The public methods are bound to their instance, so the modules are constructed again instead of copied.
  const models: ModelsModule = Reflect.construct(original.constructor, [original.apiClient]);
  const chats: Chats = Reflect.construct(client.chats.constructor, [models, original.apiClient]);
  const copy = Object.assign(copyClient(client), { models, chats });
  const guards = [...previousGuards, guard];
  for (const eachGuard of guards)
    installInterceptors([...createModelsInterceptors(models, eachGuard), ...createChatsInterceptors(chats, eachGuard)]);
  for (const guardedObject of [copy, models, chats]) guardsByClient.set(guardedObject, guards);
  return copy;
}

/** Returns the interceptors for the requests and the function calling loop of `models`. */
export function createModelsInterceptors(models: ModelsModule, guard: Guard): Interceptor[] {
  const { apiClient } = models;
  const createInterceptor = <Name extends Exclude<keyof ModelsModule, "apiClient">>(
    method: Name,
    intercept: (callOriginal: ModelsModule[Name], params: GenerateContentParameters) => unknown,
  ): Interceptor => ({ target: models, method, intercept });
  return [
    createInterceptor("generateContent", (method, params) => generateWithGuardedTools(guard, params, method)),
    createInterceptor("generateContentStream", (method, params) => streamWithGuardedTools(guard, params, method)),
    createInterceptor("generateContentInternal", (method, params) =>
      sendGuardedRequest(guard, params, apiClient, method),
    ),
    createInterceptor("generateContentStreamInternal", (method, params) =>
      streamGuardedRequest(guard, params, apiClient, method),
    ),
  ];
}

/** Makes each chat one conversation outside `guard.run`. A chat clones its history, so replies cannot link its calls. */
export function createChatsInterceptors(chats: Chats, guard: Guard): Interceptor[] {
  const interceptChatCreation = (createChat: Chats["create"], params: Parameters<Chats["create"]>[0]): Chat => {
    const chat = createChat(params);
    const runInContext = guard.bind();
    for (const name of ["sendMessage", "sendMessageStream"] as const) {
      const sendMessage = chat[name].bind(chat);
      overrideProperty(chat, name, (message: Parameters<Chat["sendMessage"]>[0]) =>
        guard.runContexts.getCurrentContext() ? sendMessage(message) : runInContext(() => sendMessage(message)),
      );
    }
    return chat;
  };
  return [{ target: chats, method: "create", intercept: interceptChatCreation }];
}
