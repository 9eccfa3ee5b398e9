import { openTranscript } from "../../transcripts/transcript.ts";
import type { SessionAudit } from "../audit-data.ts";
import { isSpanFile } from "../span-files/detect.ts";

/** The identity of the session in a transcript. Both properties are undefined if the file cannot be opened. */
export type SessionHeader = Partial<Pick<SessionAudit, "id" | "parent">>;

/** Returns undefined if `file` is a span file. */
export async function readSessionHeader(file: string): Promise<SessionHeader | undefined> {
  if (isSpanFile(file)) return undefined;
  const transcript = await openTranscript(file).catch(() => undefined);
  return { id: transcript?.id, parent: transcript?.parent };
}

/** Returns `files` with all subagent transcripts last, in stable order. */
export function sortParentsFirst(files: readonly string[], headers: ReadonlyMap<string, SessionHeader>): string[] {
  const getRank = (file: string): number => Number(headers.get(file)?.parent !== undefined);
  return files.toSorted((a, b) => getRank(a) - getRank(b));
}

/**
 * Partitions the transcripts in `sortedFiles`, which has parents first, into groups. A session shares a group with its
 * subagents, and any other transcript is a group of its own.
 */
export function groupFiles(sortedFiles: readonly string[], headers: ReadonlyMap<string, SessionHeader>): string[][] {
  const parentIds = new Set(headers.values().map(({ parent }) => parent));
  const groupsById = new Map<string | undefined, string[]>();
  const groups: string[][] = [];
  for (const file of sortedFiles) {
    const header = headers.get(file);
    if (!header) continue;
    const { id, parent } = header;
    const group = groupsById.get(parent ?? id) ?? [];
    if (group.push(file) === 1) groups.push(group);
    if (parent === undefined && id !== undefined && parentIds.has(id)) groupsById.set(id, group);
  }
  return groups;
}
