import { runAndReportErrors, warnOnce } from "../../src/guard/error-handling.ts";
import { overrideProperty } from "../shared/override.ts";
import { type Adapter, patchInstanceMethods, patchMethods, selectGuard } from "./patch-method.ts";

/** The names of the packages that can be instrumented. */
export type SdkPackageName = "openai" | "@anthropic-ai/sdk" | "@google/genai" | "@aws-sdk/client-bedrock-runtime";

export interface SdkPatch {
  packageName: SdkPackageName;
  /** The lower bound of the package in `peerDependencies`. */
  minVersion: string;
  /** The files that export the client to a subpath import, relative to the package directory. */
  files: readonly string[];
  /** The paths, from the module's exports, of the methods without which the adapter cannot work. */
  requiredMethods: readonly [string, ...string[]];
  applyPatch(getPrototype: (classPath: string) => object | undefined): void;
}

const getResourceClient: Adapter["getClient"] = (resource) => resource?._client;

export const SDK_PATCHES: readonly SdkPatch[] = [
  {
    packageName: "openai",
    minVersion: "6.0.0",
    files: ["client.mjs", "client.js"],
    requiredMethods: [
      "OpenAI.Chat.Completions.prototype.create",
      "OpenAI.Responses.prototype.create",
      "OpenAI.prototype.post",
    ],
    applyPatch(getPrototype) {
      const adapter: Adapter = { getClient: getResourceClient, factoryName: "createOpenAIInterceptors" };
      patchMethods(getPrototype("OpenAI.Chat.Completions"), ["create", "runTools"], adapter);
      patchMethods(getPrototype("OpenAI.Responses"), ["create", "compact"], adapter);
      patchMethods(getPrototype("OpenAI.Beta.Responses"), ["create", "compact"], adapter);
    },
  },
  {
    packageName: "@anthropic-ai/sdk",
    minVersion: "1.0.0",
    files: ["client.mjs", "client.js"],
    requiredMethods: [
      "Anthropic.Messages.prototype.create",
      "Anthropic.Beta.Messages.prototype.create",
      "Anthropic.prototype.post",
    ],
    applyPatch(getPrototype) {
      const adapter: Adapter = { getClient: getResourceClient, factoryName: "createAnthropicInterceptors" };
      patchMethods(getPrototype("Anthropic.Messages"), ["create"], adapter);
      patchMethods(getPrototype("Anthropic.Beta.Messages"), ["create", "toolRunner", "thread"], adapter);
    },
  },
  {
    packageName: "@google/genai",
    minVersion: "3.0.0",
    files: ["dist/node/index.mjs"],
    requiredMethods: [
      "Models.prototype.generateContentInternal",
      "Models.prototype.generateContentStreamInternal",
      "Chats.prototype.create",
    ],
    applyPatch(getPrototype) {
      const models = getPrototype("Models") as object;
      const adapter: Adapter = { getClient: (target) => target, factoryName: "createModelsInterceptors" };
      patchMethods(models, ["generateContentInternal", "generateContentStreamInternal"], adapter);
      patchInstanceMethods(models, ["generateContent", "generateContentStream"], adapter);
      patchMethods(getPrototype("Chats"), ["create"], { ...adapter, factoryName: "createChatsInterceptors" });
    },
  },
  {
    packageName: "@aws-sdk/client-bedrock-runtime",
    minVersion: "3.1000.0",
    files: [],
    requiredMethods: ["BedrockRuntimeClient.prototype.send", "ConverseCommand"],
    applyPatch(getPrototype) {
      const prototype = getPrototype("BedrockRuntimeClient") as object;
      overrideProperty(prototype, "send", function (this: object, command?: object, ...rest: unknown[]) {
        const selection = command?.constructor?.name.startsWith("Converse") ? selectGuard(this) : undefined;
        // The copy is made for each call, because the application may add middleware to its client at any time.
        const client =
          selection &&
          runAndReportErrors("instrumentation", () => selection.runtime.guardBedrock(this as never, selection.guard));
        // `send` belongs to the base class of all AWS clients, which another instrumentation may patch later.
        return Object.getPrototypeOf(prototype).send.call(client ?? this, command, ...rest);
      });
    },
  },
];

const patchedPrototypes = new WeakSet<object>();

function getMember(root: unknown, path: string): unknown {
  return path.split(".").reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], root);
}

/** Patches the classes in `moduleExports` once, or warns that this `version` of the SDK cannot be instrumented. */
export function patchSdk(
  { packageName, minVersion, requiredMethods, applyPatch }: SdkPatch,
  moduleExports: unknown,
  version?: string,
): void {
  const missingMethod = requiredMethods.find((path) => typeof getMember(moduleExports, path) !== "function");
  const isTooOld = version !== undefined && compareVersions(version, minVersion) < 0;
  if (isTooOld || missingMethod) {
    const reason = isTooOld ? `version ${minVersion} or later is required` : `it has no ${missingMethod}`;
    const name = version === undefined ? packageName : `${packageName} ${version}`;
    warnOnce("CG_UNSUPPORTED_SDK", `${name} is not instrumented, so its calls are not recorded: ${reason}.`);
    return;
  }
  // The entry point and the files that it re-exports have the same classes.
  const prototype = getMember(moduleExports, requiredMethods[0].replace(/\.\w+$/, "")) as object;
  if (patchedPrototypes.has(prototype)) return;
  patchedPrototypes.add(prototype);
  applyPatch((classPath) => getMember(moduleExports, `${classPath}.prototype`) as object | undefined);
}

function compareVersions(left: string, right: string): number {
  const rightParts = right.split(".").map(Number);
  const differences = left.split(".", 3).map((part, index) => Number.parseInt(part, 10) - (rightParts[index] ?? 0));
  return differences.find(Boolean) ?? 0;
}
