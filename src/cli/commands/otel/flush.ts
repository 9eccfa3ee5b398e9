import type { Command } from "commander";
import { isHookRecordingEnabled, resolveExportSettings } from "../../../../exporters/settings.ts";
import { flushSpool } from "../../../../exporters/spool/flush.ts";
import { ConstraintGuardError } from "../../../errors.ts";
import { printJson, printLine, printNote } from "../../output.ts";

export function defineCommand(command: Command): void {
  command.option("--json", "print JSON").action(async (flags: { json?: boolean }) => {
    const settings = resolveExportSettings(process.env);
    if (!isHookRecordingEnabled(settings)) printNote("hooks record nothing until you run `cg config set endpoint URL`");
    const { sent, waiting, dropped, error } = await flushSpool(settings);
    if (flags.json) printJson({ sent, waiting, dropped, error });
    else printLine(`Spans sent: ${sent}. Waiting: ${waiting}.${dropped > 0 ? ` Dropped so far: ${dropped}.` : ""}`);
    if (error) throw new ConstraintGuardError("export_failed", error);
  });
}
