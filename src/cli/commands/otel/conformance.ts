import type { Command } from "commander";
import { getExportId } from "../../../constraints/ids.ts";
import { conformanceToSpanAttributes } from "../../../telemetry/attributes.ts";
import { getInputName } from "../../input.ts";
import { printNote } from "../../output.ts";
import { addConformanceArguments, type ConformanceFlags, loadConformanceReport } from "../conformance.ts";
import { addExportOptions, type ExportFlags, reportAttributes } from "./attributes.ts";

export function defineCommand(command: Command): void {
  addExportOptions(addConformanceArguments(command)).action(
    async (original: string, compacted: string | undefined, flags: ConformanceFlags & ExportFlags) => {
      const result = await loadConformanceReport(original, compacted, flags);
      if (result.total === 0)
        printNote(`no rule in ${getInputName(original)} could be evaluated, so the score is not meaningful`);
      const dropped = result.dropped.map((rule) => ({ id: getExportId(rule) }));
      const exported = conformanceToSpanAttributes({ ...result, dropped });
      await reportAttributes("conformance", flags, conformanceToSpanAttributes(result), exported);
    },
  );
}
