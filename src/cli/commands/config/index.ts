import type { Command } from "commander";
import { CONFIG_KEYS } from "../../../system/user-config.ts";
import { formatSettingRow, SETTING_NAMES } from "./shared.ts";

export function defineCommand(command: Command): void {
  const rows = SETTING_NAMES.map((name) => formatSettingRow(name, CONFIG_KEYS[name].description));
  command.addHelpText("afterAll", `\nSettings:\n${rows.join("\n")}`);
}
