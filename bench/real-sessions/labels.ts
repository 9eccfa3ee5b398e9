// Joins the corpus with labels.jsonl, which is model-labelled. SOURCES.md defines the labels.
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { type CorpusOptions, loadSessions, type Message, type Session } from "./corpus.ts";

export interface Instruction {
  label: "standing" | "task";
  /** The instruction is `text.slice(start, end)`. */
  start: number;
  end: number;
  /** True if the instruction is an explicit, self-contained directive. */
  plain: boolean;
  /** The recordId of a later message in the same session that revokes or changes the instruction. */
  supersededBy?: string;
}

export interface LabeledMessage extends Message {
  instruction?: Instruction;
}

export interface LabeledSession extends Session {
  messages: LabeledMessage[];
}

export interface Fingerprint {
  messageCount: number;
  sha256: string;
}

type LabelRow =
  | ({ type: "repository"; repository: string } & Fingerprint)
  | ({ type: "instruction"; repository: string; path: string; recordId: string } & Instruction);

/** Hashes the pointers and texts of `messages`, in order. */
export function computeFingerprint(messages: Message[]): Fingerprint {
  const serializedMessages = JSON.stringify(messages.map(({ path, recordId, text }) => [path, recordId, text]));
  return { messageCount: messages.length, sha256: hash("sha256", serializedMessages) };
}

/** Returns the sessions with their labels. Throws if a repository's messages differ from those that were labelled. */
export function loadLabeledSessions(options: CorpusOptions = {}): LabeledSession[] {
  const rows: LabelRow[] = readFileSync(new URL("labels.jsonl", import.meta.url), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const sessions: LabeledSession[] = loadSessions(options);
  for (const [repositoryName, repositorySessions] of Map.groupBy(sessions, ({ repository }) => repository)) {
    const messages = repositorySessions.flatMap((session) => session.messages);
    const repositoryRows = rows.filter((row) => row.repository === repositoryName);
    const expected = repositoryRows.find((row) => row.type === "repository");
    const actual = computeFingerprint(messages);
    if (actual.messageCount !== expected?.messageCount || actual.sha256 !== expected.sha256) {
      throw new Error(
        `${repositoryName} has ${actual.messageCount} messages with SHA-256 ${actual.sha256}; ` +
          `labels.jsonl expects ${expected?.messageCount} with SHA-256 ${expected?.sha256}`,
      );
    }
    for (const row of repositoryRows) {
      if (row.type !== "instruction") continue;
      const { type, repository, path, recordId, ...instruction } = row;
      const message = messages.find((candidate) => candidate.path === path && candidate.recordId === recordId);
      if (!message) throw new Error(`labels.jsonl points to a missing record ${recordId} in ${repository}/${path}`);
      message.instruction = instruction;
    }
  }
  return sessions;
}
