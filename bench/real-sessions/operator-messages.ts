// Reference parsers for the text that the operator typed. They share no code with src/, which they are used to score.

export type Channel = "prompt" | "queued" | "command-arguments" | "rejection" | "question-answer" | "markdown";

export interface ParsedMessage {
  /** The record's uuid, `queued:TIMESTAMP` or the ordinal in Markdown. `#N` is appended if a record has several. */
  recordId: string;
  channel: Channel;
  text: string;
}

interface ContentBlock {
  type: string;
  text?: string;
  content?: Content;
  is_error?: boolean;
}

type Content = string | ContentBlock[];

interface TranscriptRecord {
  type?: string;
  uuid?: string;
  timestamp?: string;
  isMeta?: boolean;
  isSidechain?: boolean;
  isCompactSummary?: boolean;
  origin?: { kind?: string };
  message?: { content?: Content };
  attachment?: { type?: string; prompt?: Content };
  operation?: string;
  content?: Content;
  toolUseResult?: {
    questions?: { question: string; options?: { label: string }[] }[];
    answers?: Record<string, string>;
    annotations?: Record<string, { notes?: string }>;
  };
}

type TypedText = Omit<ParsedMessage, "recordId">;

const MACHINE_PREFIX =
  /^(?:<(?:task-notification|local-command-|bash-|teammate-message)|\{"task_id"|\[Request interrupted|Implement the following plan:|This session is being continued|Base directory for this skill|Unknown (?:skill|slash command):|Tool loaded\.$)/;
const CONTEXT_ELEMENT = /<(ide_\w+|system-reminder|system_instruction)>[\s\S]*?<\/\1>/g;
const REJECTION_REASON = /^The user doesn't want to proceed[\s\S]*?the user said:\s*([\s\S]*)/;
/** The rejection reason that Claude Code writes itself when the operator leaves an AskUserQuestion dialog to chat. */
const CLARIFICATION_PREFIX = "The user wants to clarify these questions.";
const PLAN_FEEDBACK = /\nUser feedback on this plan: ([\s\S]*)$/;

function joinTextBlocks(content: Content | undefined): string {
  const text =
    typeof content === "string"
      ? content
      : (content ?? []).flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
  return text.replace(CONTEXT_ELEMENT, "").trim();
}

function parsePrompt(text: string, channel: Channel): TypedText[] {
  if (text.startsWith("<command-")) {
    return [{ channel: "command-arguments", text: /<command-args>([\s\S]*)<\/command-args>/.exec(text)?.[1] ?? "" }];
  }
  if (MACHINE_PREFIX.test(text)) return [{ channel: "rejection", text: PLAN_FEEDBACK.exec(text)?.[1] ?? "" }];
  // A queued slash command is recorded as typed, without tags.
  const command = /^\/[\w:-]+(?:\s+([\s\S]*))?$/.exec(text);
  return [command ? { channel: "command-arguments", text: command[1] ?? "" } : { channel, text }];
}

/** Returns the AskUserQuestion answers and notes, without the option labels that the agent wrote. */
function parseAnswers(result: TranscriptRecord["toolUseResult"]): TypedText[] {
  if (!result?.answers || !Array.isArray(result.questions)) return [];
  return result.questions.flatMap(({ question, options = [] }) => {
    let answer = `${result.answers?.[question] ?? ""}, `;
    for (;;) {
      const selectedOption = options.find(({ label }) => answer.startsWith(`${label}, `));
      if (!selectedOption) break;
      answer = answer.slice(selectedOption.label.length + 2);
    }
    const freeText = answer.slice(0, -2).trim();
    const notes = result.annotations?.[question]?.notes ?? "";
    // The notes usually repeat a free-text answer.
    return (notes.includes(freeText) ? [notes] : [freeText, notes]).map(
      (text): TypedText => ({ channel: "question-answer", text }),
    );
  });
}

function parseRecord(record: TranscriptRecord): TypedText[] {
  if (record.isMeta || record.isSidechain || record.isCompactSummary) return [];
  if (record.origin && record.origin.kind !== "human") return [];
  if (record.attachment?.type === "queued_command") {
    return parsePrompt(joinTextBlocks(record.attachment.prompt), "queued");
  }
  if (record.type !== "user") return [];
  const content = record.message?.content;
  const rejections = (Array.isArray(content) ? content : [])
    .filter((block) => block.type === "tool_result" && block.is_error)
    .map((block) => REJECTION_REASON.exec(joinTextBlocks(block.content))?.[1] ?? "")
    .filter((text) => !text.startsWith(CLARIFICATION_PREFIX))
    .map((text): TypedText => ({ channel: "rejection", text }));
  return [...rejections, ...parseAnswers(record.toolUseResult), ...parsePrompt(joinTextBlocks(content), "prompt")];
}

function* parseRecords(transcript: string): Generator<TranscriptRecord> {
  for (const line of transcript.split("\n")) {
    // Skips assistant and progress records, which hold most of the bytes, without parsing them.
    if (!/"type":"(?:user|queue-operation|queued_command)"/.test(line)) continue;
    try {
      yield JSON.parse(line);
    } catch {
      // A checkpoint can end in a partially written line.
    }
  }
}

/**
 * Older Claude Code versions record a mid-turn message only as an `enqueue` operation. Such a message is dropped if
 * `popAll` returned it to the editor, or if a later record delivers the same text.
 */
export function parseClaudeCodeMessages(transcript: string): ParsedMessage[] {
  const messages = new Set<ParsedMessage>();
  const undeliveredMessages = new Set<ParsedMessage>();
  for (const record of parseRecords(transcript)) {
    const isQueueOperation = record.type === "queue-operation";
    if (isQueueOperation && record.operation !== "enqueue" && record.operation !== "popAll") continue;
    const typedTexts = (isQueueOperation ? parsePrompt(joinTextBlocks(record.content), "queued") : parseRecord(record))
      .map(({ channel, text }) => ({ channel, text: text.trim() }))
      .filter(({ text }) => text !== "");
    for (const [index, typedText] of typedTexts.entries()) {
      const recordId = record.uuid ?? `queued:${record.timestamp}`;
      const message = { recordId: typedTexts.length > 1 ? `${recordId}#${index}` : recordId, ...typedText };
      if (record.operation === "enqueue") {
        undeliveredMessages.add(message);
      } else {
        for (const queuedMessage of undeliveredMessages) {
          if (!`\n${message.text}\n`.includes(`\n${queuedMessage.text}\n`)) continue;
          undeliveredMessages.delete(queuedMessage);
          messages.delete(queuedMessage);
        }
      }
      if (record.operation !== "popAll") messages.add(message);
    }
  }
  return [...messages];
}

export function parseSpecStoryMessages(markdown: string): ParsedMessage[] {
  return markdown
    .replaceAll("\r\n", "\n")
    .split(/^(?=_\*\*(?:User|Assistant|Agent)\b.*\*\*_$)/m)
    .filter((section) => section.startsWith("_**User"))
    .map((section, index): ParsedMessage => {
      const text = section.replace(/^.*\n/, "").replace(/\n---\s*$/, "");
      return { recordId: String(index), channel: "markdown", text: text.trim() };
    })
    .filter(({ text }) => text !== "");
}
