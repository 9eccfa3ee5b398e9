import type { Command } from "commander";
import { ConstraintGuardError } from "../../../errors.ts";
import { CONFIG_KEYS, updateUserConfig } from "../../../system/user-config.ts";
import { readInput } from "../../input.ts";
import { printLine, printNote } from "../../output.ts";
import { createKeyArgument, redactCredentials, reportOverrides, type SettingName } from "./shared.ts";

function parseSettingValue(name: SettingName, text: string): string | boolean {
  if (CONFIG_KEYS[name].type === "string") return text;
  if (/^(true|on|yes|1)$/i.test(text)) return true;
  if (/^(false|off|no|0)$/i.test(text)) return false;
  throw new ConstraintGuardError("invalid_config", `${name} must be true or false`);
}

export function defineCommand(command: Command): void {
  command
    .addArgument(createKeyArgument())
    .argument("<value>", "the value, or - to read it from stdin")
    .action(async (name: SettingName, text: string) => {
      const value = parseSettingValue(name, (text === "-" ? await readInput(text) : text).trim());
      const config = updateUserConfig({ [name]: value }, printNote);
      printLine(`${name} is ${redactCredentials(config)[name]}`);
      if (name === "endpoint" && config.headers)
        printNote("the stored headers are sent to this endpoint; `cg config unset headers` removes them");
      reportOverrides([name]);
    });
}
