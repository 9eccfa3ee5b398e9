import type { Dialect, PartSink } from "./history/parts.ts";

/** The number of messages, from the end of a history, that are searched for a link. */
export const MAX_SEARCHED_MESSAGE_COUNT = 64;

interface MessageOutline {
  role: "system" | "user" | "output" | "other";
  text: string;
  callIds: string[];
}

/** Applications trim a reply, and join its blocks with different separators. */
export const removeWhitespace = (text: string): string => text.replace(/\s+/g, "");

export function readOutline(message: unknown, dialect: Dialect<unknown>): MessageOutline {
  const outline: MessageOutline = { role: "other", text: "", callIds: [] };
  const ignorePart = (): void => {};
  const sink: PartSink = {
    text(kind, text) {
      if (kind === "system" || kind === "passing") outline.role = "system";
      else if (kind === "user" || kind === "summary") outline.role = "user";
      else if (kind === "assistant" || kind === "thinking") outline.role = "output";
      outline.text += text;
    },
    call(id) {
      outline.role = "output";
      outline.callIds.push(id);
    },
    result: ignorePart,
    refusedResult: ignorePart,
    checkpoint: ignorePart,
  };
  dialect.read(message, sink);
  return outline;
}
