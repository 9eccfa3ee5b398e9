import { type Command, Option } from "commander";
import { RULE_MODES, type RuleMode } from "../../constraints/extract.ts";
import type { Rule } from "../../events.ts";
import { ALL_HARNESSES, type Harness } from "../../harnesses/registry.ts";
import { loadRules, loadRulesFromText } from "../../transcripts/load-rules.ts";
import { runWithReducedHeapGrowth } from "../heap-growth.ts";
import { getInputName, readInput } from "../input.ts";
import { printJson, printNote, printWarning } from "../output.ts";
import { endProgress, startProgress } from "../progress.ts";

export interface ExtractFlags {
  harness?: Harness;
  rules?: RuleMode;
  strict?: boolean;
}

export function addExtractArguments(command: Command): Command {
  return command
    .argument("<path>", "a rule file, a project directory, a transcript, or - for stdin")
    .addOption(
      new Option("--harness <name>", "the harness that the file belongs to; detected by default").choices(
        ALL_HARNESSES,
      ),
    )
    .addOption(
      new Option("--rules <mode>", "auto extracts natural-language rules only if there is no constraints block")
        .choices(RULE_MODES)
        .default("auto"),
    )
    .option("--strict", "fail on a malformed line or an id conflict in a block");
}

export async function loadExtractedRules(path: string, { harness, rules, strict }: ExtractFlags): Promise<Rule[]> {
  const options = { harness, rules, strict, onWarning: printWarning };
  if (path === "-") return loadRulesFromText(await readInput(path), getInputName(path), options);
  startProgress("Reading", [path]);
  return loadRules(path, options).finally(endProgress);
}

export function defineCommand(command: Command): void {
  addExtractArguments(command)
    .option("--explain", "add each rule's origin, line and confidence")
    .option("--json", "print JSON (the default)")
    .action(async (path: string, flags: ExtractFlags & { explain?: boolean }) => {
      const rules = await runWithReducedHeapGrowth(() => loadExtractedRules(path, flags));
      if (rules.length === 0) printNote(`no constraints found in ${getInputName(path)}`);
      printJson(
        rules.map(({ id, text, severity, origin, line, confidence, source, turn }) =>
          flags.explain ? { id, text, severity, origin, line, confidence, source, turn } : { id, text, severity },
        ),
      );
    });
}
