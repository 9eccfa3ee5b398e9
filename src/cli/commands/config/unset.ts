import type { Command } from "commander";
import { updateUserConfig } from "../../../system/user-config.ts";
import { printLine, printNote } from "../../output.ts";
import { createKeyArgument, reportOverrides, type SettingName } from "./shared.ts";

export function defineCommand(command: Command): void {
  command.addArgument(createKeyArgument()).action((name: SettingName) => {
    updateUserConfig({ [name]: undefined }, printNote);
    printLine(`${name} is not set`);
    reportOverrides([name]);
  });
}
