import type { Command } from "commander";
import { readUserConfig } from "../../../system/user-config.ts";
import { printLine } from "../../output.ts";
import { createKeyArgument, redactCredentials, type SettingName } from "./shared.ts";

export function defineCommand(command: Command): void {
  command.addArgument(createKeyArgument()).action((name: SettingName) => {
    const value = redactCredentials(readUserConfig())[name];
    if (value !== undefined) printLine(String(value));
  });
}
