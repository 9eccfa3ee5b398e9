import type { Command } from "commander";
import { budgetToSpanAttributes } from "../../../telemetry/attributes.ts";
import { addBudgetArguments, type BudgetFlags, loadBudgetReport } from "../budget.ts";
import { addExportOptions, type ExportFlags, reportAttributes } from "./attributes.ts";

export function defineCommand(command: Command): void {
  addExportOptions(addBudgetArguments(command)).action(async (logFile: string, flags: BudgetFlags & ExportFlags) => {
    await reportAttributes("budget", flags, budgetToSpanAttributes(await loadBudgetReport(logFile, flags)));
  });
}
