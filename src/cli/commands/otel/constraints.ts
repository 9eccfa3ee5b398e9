import type { Command } from "commander";
import { createRuleSetAttributes } from "../../../telemetry/attributes.ts";
import { getInputName } from "../../input.ts";
import { printNote } from "../../output.ts";
import { addExtractArguments, type ExtractFlags, loadExtractedRules } from "../extract.ts";
import { addExportOptions, type ExportFlags, reportAttributes } from "./attributes.ts";

export function defineCommand(command: Command): void {
  addExportOptions(addExtractArguments(command)).action(async (path: string, flags: ExtractFlags & ExportFlags) => {
    const rules = await loadExtractedRules(path, flags);
    if (rules.length === 0) printNote(`no constraints found in ${getInputName(path)}`);
    const exported = rules.map(({ exportId, severity }) => ({ id: exportId, severity }));
    await reportAttributes("constraints", flags, createRuleSetAttributes(rules), createRuleSetAttributes(exported));
  });
}
