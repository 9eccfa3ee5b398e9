import { type Command, Option } from "commander";
import type { REPORT_SPANS, SpanAttributes } from "../../../telemetry/names.ts";
import { printJson } from "../../output.ts";

export interface ExportFlags {
  export?: boolean;
  endpoint?: string;
}

export function addExportOptions(command: Command): Command {
  return command
    .option("--export", "also send the attributes as one span")
    .addOption(new Option("--endpoint <url>", "base URL of the collector; implies --export").implies({ export: true }))
    .option("--json", "print JSON (the default)");
}

/**
 * Prints `printedAttributes` and, with `--export`, sends `exportedAttributes` as one span.
 * @param exportedAttributes The same attributes with export ids in place of rule ids, which can reveal rule text.
 */
export async function reportAttributes(
  reportType: keyof typeof REPORT_SPANS,
  flags: ExportFlags,
  printedAttributes: SpanAttributes,
  exportedAttributes: SpanAttributes = printedAttributes,
): Promise<void> {
  printJson(printedAttributes);
  if (flags.export)
    await (await import("./send-attributes.ts")).sendAttributes(reportType, exportedAttributes, flags.endpoint);
}
