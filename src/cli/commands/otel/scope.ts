import type { Command } from "commander";
import { scopeToSpanAttributes } from "../../../telemetry/attributes.ts";
import { checkScope } from "../scope/check.ts";
import { addExportOptions, type ExportFlags, reportAttributes } from "./attributes.ts";

export function defineCommand(command: Command): void {
  command
    .argument("[paths...]", "the changed files; by default, those that git reports")
    .option("--base <ref>", "also include the commits since the merge base with <ref>");
  addExportOptions(command).action(async (paths: string[], flags: { base?: string } & ExportFlags) => {
    await reportAttributes("scope", flags, scopeToSpanAttributes(checkScope(paths, { base: flags.base }).report));
  });
}
