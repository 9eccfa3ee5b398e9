import type { AgentEvent } from "../events.ts";
import { truncateLine } from "../util/format.ts";
import { maskPrefix } from "../util/secrets.ts";

const MAX_TITLE_LENGTH = 100;
/** A shorter prompt, such as "hi" or "commit", is the title only if the session has no longer one. */
const MIN_DESCRIPTIVE_LENGTH = 12;

/** Derives the title of a session from its first descriptive prompt, or from the task of a subagent. */
export class SessionTitleFinder {
  #title = "";

  get title(): string | undefined {
    // Cloning releases the prompt, which a V8 sliced string would retain.
    return structuredClone(this.#title) || undefined;
  }

  recordEvent(event: AgentEvent, isSubagent: boolean): void {
    if (this.#title.length < MIN_DESCRIPTIVE_LENGTH) this.recordText(getRequestText(event, isSubagent));
  }

  recordText(text: string): void {
    if (text === "" || this.#title.length >= MIN_DESCRIPTIVE_LENGTH) return;
    const maskedText = maskPrefix(text).trimStart();
    const paragraphEnd = maskedText.indexOf("\n\n", MIN_DESCRIPTIVE_LENGTH);
    const title = truncateLine(paragraphEnd < 0 ? maskedText : maskedText.slice(0, paragraphEnd), MAX_TITLE_LENGTH);
    if (this.#title === "" || title.length >= MIN_DESCRIPTIVE_LENGTH) this.#title = title;
  }
}

function getRequestText(event: AgentEvent, isSubagent: boolean): string {
  if (event.type === "prompt") return event.inherited || event.inDialog ? "" : event.text;
  // Harnesses enclose injected context in a tag, but not the task of a subagent.
  return isSubagent && event.type === "context" && !/^\s*[<[]/.test(event.text) ? event.text : "";
}
