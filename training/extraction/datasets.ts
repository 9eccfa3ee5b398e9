import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export type DatasetSplit = "train" | "held-out";

export interface LabeledDocument {
  text: string;
  /** `rules` lists the 1-based lines on which a rule starts, and `unsure` lists the lines that scoring ignores. */
  rules: number[];
  unsure: number[];
}

export interface LabeledMessage {
  text: string;
  rules: string[];
}

export interface LabeledChange {
  earlier: string;
  text: string;
  lifts: boolean;
}

function readDatasetFiles(split: DatasetSplit, prefix: string): string[] {
  const directory = join(import.meta.dirname, "../data", split);
  const names = readdirSync(directory).filter((name) => name.startsWith(prefix));
  return names.sort().map((name) => readFileSync(join(directory, name), "utf8"));
}

function readDatasetLines(split: DatasetSplit, prefix: string): string[] {
  return readDatasetFiles(split, prefix).flatMap((file) => file.split(/\r?\n/).filter((line) => line !== ""));
}

/**
 * Loads the documents of `split`, which `=====` separates. A `+` prefix marks the first line of a rule, and `?` an
 * ambiguous line.
 */
export function loadDocuments(split: DatasetSplit): LabeledDocument[] {
  return readDatasetFiles(split, "documents").flatMap((file) =>
    file.split(/^=====\r?\n/m).map((document) => {
      const lines = document.split(/\r?\n/);
      const findMarkedLines = (marker: string): number[] =>
        lines.flatMap((line, index) => (line[0] === marker ? index + 1 : []));
      return { text: document.replace(/^[+?]/gm, ""), rules: findMarkedLines("+"), unsure: findMarkedLines("?") };
    }),
  );
}

/** Loads the messages of `split`, one on each line. `¶` encodes a line break, and `«` and `»` delimit each rule. */
export function loadMessages(split: DatasetSplit): LabeledMessage[] {
  return readDatasetLines(split, "messages").map((line) => ({
    text: line.replaceAll("¶", "\n").replace(/[«»]/g, ""),
    rules: line.match(/(?<=«)[^»]+/g) ?? [],
  }));
}

/**
 * Loads the rule changes of `split`. Each line has a rule, a separator and a later message. The separator is `=>` if
 * the message revokes or replaces the rule, and `!>` if it does not.
 */
export function loadChanges(split: DatasetSplit): LabeledChange[] {
  return readDatasetLines(split, "changes").map((line) => {
    const [earlier = "", separator, text = ""] = line.split(/ ([=!]>) /);
    return { earlier, text, lifts: separator === "=>" };
  });
}
