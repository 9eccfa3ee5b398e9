import type { Options } from "@anthropic-ai/claude-agent-sdk";
import { addContentText } from "../../src/guard/text.ts";

type SystemPrompt = Options["systemPrompt"];

/** Returns the part of `systemPrompt` that the application wrote. */
export function getSystemPromptText(systemPrompt: SystemPrompt): string {
  const authoredText =
    typeof systemPrompt === "object" && "type" in systemPrompt
      ? systemPrompt.type === "preset"
        ? systemPrompt.append
        : systemPrompt.prompt
      : systemPrompt;
  return [authoredText ?? []].flat().join("\n\n");
}

/** Returns a copy of `systemPrompt`, in the same form, that ends with `text`. */
export function appendToSystemPrompt(systemPrompt: SystemPrompt, text: string): SystemPrompt {
  const appendText = (prompt: string | string[] | undefined): string | string[] =>
    Array.isArray(prompt) ? [...prompt, text] : addContentText<string>(prompt, text, "end");
  if (typeof systemPrompt !== "object" || !("type" in systemPrompt)) return appendText(systemPrompt);
  return systemPrompt.type === "preset"
    ? { ...systemPrompt, append: appendText(systemPrompt.append) as string }
    : { ...systemPrompt, prompt: appendText(systemPrompt.prompt) };
}
