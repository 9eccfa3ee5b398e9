import type { Command } from "commander";
import { getUserConfigPath, readUserConfig } from "../../../system/user-config.ts";
import { printJson, printLine } from "../../output.ts";
import { formatSettingRow, redactCredentials, reportOverrides, SETTING_NAMES } from "./shared.ts";

export function defineCommand(command: Command): void {
  command.option("--json", "print JSON").action(({ json }: { json?: boolean }) => {
    const config = redactCredentials(readUserConfig());
    const file = getUserConfigPath();
    if (json) printJson({ file, ...config });
    else
      printLine([file, ...SETTING_NAMES.map((name) => formatSettingRow(name, config[name] ?? "(not set)"))].join("\n"));
    reportOverrides(SETTING_NAMES);
  });
}
