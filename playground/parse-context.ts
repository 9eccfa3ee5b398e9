export interface ContextMessage {
  role: "system" | "user" | "assistant" | "tool";
  text: string;
}

const ROLE_BY_LABEL = new Map<string, ContextMessage["role"]>([
  ["system", "system"],
  ["developer", "system"],
  ["user", "user"],
  ["human", "user"],
  ["assistant", "assistant"],
  ["ai", "assistant"],
  ["tool", "tool"],
]);

/** Matches `User:` and `**User:**` at the start of a line. */
const LABEL_PATTERN = new RegExp(`^\\*{0,2}(${[...ROLE_BY_LABEL.keys()].join("|")})\\*{0,2}:\\*{0,2}[ \\t]*`, "im");

/** The subset of the OpenAI and Anthropic message formats that has text. */
interface JsonMessage {
  role?: unknown;
  content?: string | ({ text?: unknown } | null)[] | null;
}

function parseJsonMessages(json: string): ContextMessage[] {
  const value: JsonMessage[] | { system?: JsonMessage["content"]; messages?: JsonMessage[] } = JSON.parse(json);
  const { system, messages } = Array.isArray(value) ? { system: undefined, messages: value } : value;
  if (!Array.isArray(messages)) throw new Error('expected an array of messages, or an object with "messages"');
  return [{ role: "system", content: system }, ...messages].map((message, index) => {
    const role = ROLE_BY_LABEL.get(String(message?.role).toLowerCase());
    if (!role) throw new Error(`message ${index} has the unknown role ${JSON.stringify(message?.role)}`);
    const parts = Array.isArray(message.content) ? message.content.map((part) => part?.text) : [message.content];
    return { role, text: parts.filter((part) => typeof part === "string").join("\n") };
  });
}

function parseLabeledMessages(text: string): ContextMessage[] {
  const [preamble = "", ...labelsAndTexts] = text.split(LABEL_PATTERN);
  const messages: ContextMessage[] = [{ role: "system", text: preamble }];
  for (let index = 0; index < labelsAndTexts.length; index += 2) {
    const [label = "", messageText = ""] = labelsAndTexts.slice(index, index + 2);
    messages.push({ role: ROLE_BY_LABEL.get(label.toLowerCase()) ?? "tool", text: messageText.trim() });
  }
  return messages;
}

/**
 * Splits a pasted context into its non-empty messages. It is either JSON chat messages, or text in which a label such
 * as `User:` starts each message and the text before the first label is the instructions.
 * @throws Error if `context` starts like JSON and is not a list of messages.
 */
export function parseContext(context: string): ContextMessage[] {
  const messages = /^\s*(?:\[\s*\{|\{\s*")/.test(context) ? parseJsonMessages(context) : parseLabeledMessages(context);
  return messages.filter(({ text }) => text.trim() !== "");
}
