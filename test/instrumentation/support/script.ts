/** SDK-independent types for a scripted model and a message history. Each driver converts them to its SDK's format. */

import type { Reply } from "../../../examples/support/replies.ts";

export type { Reply };

export type Message =
  | { role: "system" | "user" | "assistant"; text: string }
  | { role: "call"; call: NonNullable<Reply["call"]> }
  | { role: "result"; id: string; text: string };

export type Step = { tool: string; input: Record<string, unknown> } | { text: string } | { error: true };

export interface Request {
  /** The serialized request that the SDK sent. */
  raw: string;
  messages: { role: string; text: string }[];
}

export const usage = { input: 10, cache_read: 90, cache_write: 0, output: 20 };

export const createUserMessage = (text: string): Message => ({ role: "user", text });
export const createAssistantMessage = (text: string): Message => ({ role: "assistant", text });

/**
 * Returns one reply for each entry of `steps` and records the requests. Every instance generates the same reply and
 * call IDs, which tests that conversations with equal IDs stay isolated.
 */
export class Script {
  readonly steps: Step[] = [];
  readonly requests: Request[] = [];
  readonly replies: Reply[] = [];
  model: string | undefined;

  handleRequest(raw: string, messages: Request["messages"]): Reply {
    const requestCount = this.requests.push({ raw, messages });
    const step = this.steps.shift() ?? { text: `Done with request ${requestCount}.` };
    if ("error" in step) throw new Error("The model is down.");
    const id = `reply_${requestCount}`;
    const reply =
      "tool" in step
        ? { id, call: { id: `call_${requestCount}`, name: step.tool, input: step.input } }
        : { id, ...step };
    this.replies.push(reply);
    return reply;
  }

  get lastRequest() {
    return this.requests.at(-1) as Request;
  }
}

/** Returns the concatenated text of `value`, which is a message of any SDK. */
export function extractText(value: unknown): string {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) return value.map(extractText).join("");
  if (typeof value !== "object" || value === null) return "";
  const { text, content, output, value: nestedValue } = value as Record<string, unknown>;
  return extractText(text ?? content ?? output ?? nestedValue);
}

export function freezeRecursively<T>(value: T): T {
  if (typeof value === "object" && value !== null)
    for (const field of Object.values(Object.freeze(value))) freezeRecursively(field);
  return value;
}
