import { statSync } from "node:fs";
import { type ExtractOptions, findRules } from "../constraints/extract.ts";
import { ConstraintGuardError } from "../errors.ts";
import type { Rule } from "../events.ts";
import { splitFrontMatter } from "../harnesses/front-matter.ts";
import type { Harness } from "../harnesses/registry.ts";
import { getRuleFileLocations, readRuleFiles } from "../harnesses/rule-files.ts";
import { readTextFile } from "../system/files.ts";
import { isTranscriptHarness } from "./identify.ts";
import { prefixErrorMessage, RuleCollector } from "./rule-collector.ts";
import { detectTranscriptHarness, isTranscript, openTranscript, readTranscriptText } from "./transcript.ts";

export interface LoadOptions extends ExtractOptions {
  /**
   * For a file, the default is the detected harness. For a directory, the default is to read every harness's rule
   * files.
   */
  harness?: Harness;
}

/**
 * Returns the rules of `path`, which is a document, a project directory or a transcript. For a transcript, these are
 * the rules that are active at its end.
 */
export async function loadRules(path: string, options: LoadOptions = {}): Promise<Rule[]> {
  const { harness, onWarning } = options;
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) return loadRulesFromDirectory(path, options);
  const transcriptHarness = harness !== undefined && isTranscriptHarness(harness) ? harness : undefined;
  // Only regular files are streamed, because a pipe can be read only once. A harness's rule file is read as a document.
  const shouldStream =
    stats?.isFile() && ((await isTranscript(path)) || (transcriptHarness && !isRuleFilePath(transcriptHarness, path)));
  if (!shouldStream) return loadRulesFromText(readTextFile(path), path, options);
  const transcript = await openTranscript(path, { harness: transcriptHarness, onWarning });
  if (harness && !transcriptHarness) throw createHarnessMismatchError(path, transcript.harness, harness);
  const collector = new RuleCollector(path, options);
  await transcript.read(collector.processEvent, { rulesOnly: true });
  return collector.getActiveRules();
}

/** Like `loadRules`, for the document or transcript `text`. `name` identifies it in messages. */
export function loadRulesFromText(text: string, name: string, options: LoadOptions): Rule[] {
  const { harness, onWarning } = options;
  const detectedHarness = detectTranscriptHarness(text);
  const transcriptHarness = harness !== undefined && isTranscriptHarness(harness) ? harness : undefined;
  if (detectedHarness && harness && !transcriptHarness)
    throw createHarnessMismatchError(name, detectedHarness, harness);
  if (detectedHarness || (transcriptHarness && !isRuleFilePath(transcriptHarness, name))) {
    const collector = new RuleCollector(name, options);
    readTranscriptText(text, name, collector.processEvent, { harness: transcriptHarness, onWarning });
    return collector.getActiveRules();
  }
  const document = harness === "text" ? text : splitFrontMatter(text, /\.mdc$/i.test(name)).text;
  try {
    return findRules(document, {
      ...options,
      kind: "document",
      onWarning: (message) => onWarning?.(`${name}: ${message}`),
    }).map((rule) => ({ ...rule, origin: "file", status: "active", source: name }));
  } catch (error) {
    throw prefixErrorMessage(error, `${name}: `);
  }
}

function loadRulesFromDirectory(directory: string, options: LoadOptions): Rule[] {
  const { harness } = options;
  if (harness === "text") {
    throw new ConstraintGuardError("invalid_input", `${directory} is a directory; specify a file, or omit the harness`);
  }
  const files = readRuleFiles(directory, harness);
  if (files.length === 0) {
    options.onWarning?.(`${directory} contains no rule files (${getRuleFileLocations(harness).join(", ")})`);
  }
  const collector = new RuleCollector(directory, options);
  for (const file of files)
    collector.processEvent({ type: "instructions", time: 0, origin: "file", resent: true, ...file });
  return collector.getActiveRules();
}

function isRuleFilePath(harness: string, path: string): boolean {
  const normalizedPath = `/${path.replaceAll("\\", "/").toLowerCase()}`;
  return getRuleFileLocations(harness).some((location) => normalizedPath.includes(`/${location.toLowerCase()}`));
}

function createHarnessMismatchError(name: string, detectedHarness: string, stated: string): ConstraintGuardError {
  const message = `${name} is a ${detectedHarness} transcript, which the harness ${stated} cannot read; use the harness ${detectedHarness}`;
  return new ConstraintGuardError("invalid_input", message);
}
