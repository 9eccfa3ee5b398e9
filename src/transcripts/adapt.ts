import { findBlocks } from "../constraints/blocks.ts";
import { type ExtractOptions, extractConstraints } from "../constraints/extract.ts";
import { ConstraintGuardError } from "../errors.ts";
import type { Constraint } from "../events.ts";
import { splitFrontMatter } from "../harnesses/front-matter.ts";
import { assertHarness, type Harness } from "../harnesses/registry.ts";
import { isTranscriptHarness } from "./identify.ts";
import { RuleCollector } from "./rule-collector.ts";
import { detectTranscriptHarness, readTranscriptText } from "./transcript.ts";

export interface AdaptOptions {
  onWarning?: (message: string) => void;
  /** Whether the text is an `.mdc` rule file, whose front matter is omitted. */
  mdc?: boolean;
  /** Whether to omit the front matter of the rule file. */
  frontmatter?: boolean;
}

const INPUT_NAME = "the input";

/**
 * Returns the parts of a harness's file that can declare rules. For a transcript, these are the operator's messages and
 * the rule files.
 * @param name The harness that the file belongs to.
 * @param raw The content of the file.
 * @param options Front matter handling and a warning callback.
 * @example adaptHarness(harnessName, readFileSync("session.jsonl", "utf8"))
 */
export function adaptHarness(name: Harness, raw: string, options: AdaptOptions = {}): string {
  assertArguments(name, raw);
  const { onWarning } = options;
  if (!isTranscriptHarness(name)) {
    const detectedHarness = detectTranscriptHarness(raw);
    if (detectedHarness) onWarning?.(`${INPUT_NAME} is a transcript; read it with the harness ${detectedHarness}`);
    return options.mdc || options.frontmatter ? splitFrontMatter(raw, true).text : raw;
  }
  const texts: string[] = [];
  if (raw.trim() === "") return "";
  readTranscriptText(raw, INPUT_NAME, (event) => "text" in event && event.text && texts.push(event.text), {
    harness: name,
    onWarning,
  });
  return texts.map(closeUnclosedFence).join("\n\n");
}

/**
 * Returns the rules in a harness's file. For a transcript, these are the rules that are active at its end.
 * @param name The harness that the file belongs to.
 * @param raw The content of the file.
 * @param options The options of `adaptHarness` and of `extractConstraints`.
 * @example extractFromHarness(harnessName, mdcText, { mdc: true })
 */
export function extractFromHarness(
  name: Harness,
  raw: string,
  options: AdaptOptions & ExtractOptions = {},
): Constraint[] {
  assertArguments(name, raw);
  if (!isTranscriptHarness(name) || raw.trim() === "") {
    return extractConstraints(adaptHarness(name, raw, options), options);
  }
  const collector = new RuleCollector(INPUT_NAME, options);
  readTranscriptText(raw, INPUT_NAME, collector.processEvent, { harness: name, onWarning: options.onWarning });
  return collector.getActiveRules().map(({ id, text, severity }) => ({ id, text, severity }));
}

function assertArguments(name: string, raw: unknown): void {
  assertHarness(name);
  if (typeof raw !== "string")
    throw new ConstraintGuardError("invalid_input", `raw must be a string, received ${typeof raw}`);
}

/** Closes an unclosed code fence in `text`, so that the block does not extend into the following messages. */
function closeUnclosedFence(text: string): string {
  const lastBlock = findBlocks(text).at(-1);
  return !lastBlock || lastBlock.closed ? text : `${text}\n${/`{3,}|~{3,}/.exec(text.slice(lastBlock.start))?.[0]}`;
}
