/** Converts messages to the opt-in content attributes of the GenAI conventions. */
import type { Attributes } from "@opentelemetry/api";
import { truncateName, truncateValue } from "../telemetry/content.ts";
import type { AttributeName } from "../telemetry/names.ts";
import { SUPPORTS_STRUCTURED_VALUES } from "../telemetry/providers.ts";
import type { OutgoingRequest } from "./add-policy.ts";
import type { ModelReply } from "./calls.ts";
import type { Dialect, TextKind } from "./history/parts.ts";
import { parseArguments, serializeToText } from "./text.ts";

/** The limit for the JSON form of one attribute. Each text in it is limited by `truncateValue`. */
const MAX_ATTRIBUTE_BYTES = 32_000;

interface ContentPart {
  type: "text" | "tool_call" | "tool_call_response" | "compaction";
  [property: string]: unknown;
}

interface ContentMessage {
  role: string;
  parts: ContentPart[];
}

const ROLES: Record<TextKind, string> = {
  system: "system",
  passing: "system",
  user: "user",
  summary: "user",
  other: "user",
  assistant: "assistant",
  thinking: "assistant",
};

const createTextPart = (text: string): ContentPart => ({ type: "text", content: truncateValue(text) });

function createCallPart(id: string, name: string, input: unknown): ContentPart {
  // The arguments are copied through JSON. If they are truncated, they no longer parse and remain a string.
  const callArguments = parseArguments(truncateValue(serializeToText(input)));
  return { type: "tool_call", id: truncateName(id), name: truncateName(name), arguments: callArguments };
}

function createResultPart(id: string, text: string): ContentPart {
  return { type: "tool_call_response", id: truncateName(id), response: truncateValue(text) };
}

function readParts<Message>(message: Message, dialect: Dialect<Message>): [role: string, part: ContentPart][] {
  const parts: [string, ContentPart][] = [];
  dialect.read(message, {
    text: (kind, text) => text && parts.push([ROLES[kind], createTextPart(text)]),
    call: (id, name, input) => parts.push(["assistant", createCallPart(id, name, input)]),
    result: (id, text) => parts.push(["tool", createResultPart(id, text)]),
    refusedResult: (id) => parts.push(["tool", createResultPart(id, "")]),
    checkpoint(checkpoint) {
      const summary = "summary" in checkpoint ? { content: truncateValue(checkpoint.summary) } : undefined;
      parts.push(["assistant", { type: "compaction", ...summary }]);
    },
  });
  return parts;
}

/** Returns a function that accepts values until their JSON forms exceed `MAX_ATTRIBUTE_BYTES` in total. */
function createSizeFilter(): (value: ContentMessage) => boolean {
  let byteCount = 1;
  return (value) => {
    byteCount += Buffer.byteLength(JSON.stringify(value)) + 1;
    return byteCount <= MAX_ATTRIBUTE_BYTES;
  };
}

/** Converts the newest parts of `messages` that fit in one attribute. Older messages are not read. */
function convertMessages<Message>(messages: readonly Message[], dialect: Dialect<Message>): ContentMessage[] {
  const fitsInAttribute = createSizeFilter();
  const converted: ContentMessage[] = [];
  for (let index = messages.length - 1; index >= 0; index--) {
    let current: ContentMessage | undefined;
    for (const [role, part] of readParts(messages[index] as Message, dialect).reverse()) {
      const message = { role, parts: [part] };
      if (!fitsInAttribute(message)) return converted;
      if (current?.role === role) current.parts.unshift(part);
      else {
        current = message;
        converted.unshift(message);
      }
    }
  }
  return converted;
}

function createAttribute(name: AttributeName, value: object[]): Attributes {
  return { [name]: SUPPORTS_STRUCTURED_VALUES ? value : JSON.stringify(value) } as Attributes;
}

export function createInputAttributes<Message>(
  { messages, system }: OutgoingRequest<Message>,
  dialect: Dialect<Message>,
): Attributes {
  return {
    ...(system ? createAttribute("gen_ai.system_instructions", [createTextPart(system)]) : undefined),
    ...createAttribute("gen_ai.input.messages", convertMessages(messages, dialect)),
  };
}

export function createOutputAttributes({ text, toolCalls = [] }: ModelReply): Attributes {
  const role = "assistant";
  const fitsInAttribute = createSizeFilter();
  const parts = [
    ...(text ? [createTextPart(text)] : []),
    ...toolCalls.map(({ id, name, input }) => createCallPart(id, name, input)),
  ].filter((part) => fitsInAttribute({ role, parts: [part] }));
  return parts.length > 0 ? createAttribute("gen_ai.output.messages", [{ role, parts }]) : {};
}
