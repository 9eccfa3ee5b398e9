import { Argument } from "commander";
import { hasServiceNameAttribute } from "../../../../exporters/settings.ts";
import { CONFIG_KEYS, formatUrlForDisplay, type UserConfig } from "../../../system/user-config.ts";
import { printNote } from "../../output.ts";

export type SettingName = keyof UserConfig;

export const SETTING_NAMES = Object.keys(CONFIG_KEYS) as SettingName[];

const OVERRIDING_VARIABLES: Partial<Record<SettingName, string[]>> = {
  endpoint: ["CG_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"],
  serviceName: ["OTEL_SERVICE_NAME"],
  content: ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"],
  ruleText: ["CG_EXPORT_RULE_TEXT"],
};

export function createKeyArgument(): Argument {
  return new Argument("<key>", "the setting").choices(SETTING_NAMES);
}

export function formatSettingRow(name: SettingName, value: string | boolean): string {
  return `  ${name.padEnd(13)}${value}`;
}

/** Returns `config` without URL credentials and header values, because an agent may read the terminal output. */
export function redactCredentials(config: UserConfig): UserConfig {
  return {
    ...config,
    endpoint: config.endpoint && formatUrlForDisplay(config.endpoint),
    headers: config.headers?.replace(/=[^,]*/g, "=***"),
  };
}

/** Prints a note for each setting in `names` that an environment variable overrides. */
export function reportOverrides(names: SettingName[]): void {
  for (const name of names) {
    const variable = OVERRIDING_VARIABLES[name]?.find((candidate) => process.env[candidate]);
    if (variable) printNote(`${variable} is set here, and overrides ${name}`);
    else if (name === "serviceName" && hasServiceNameAttribute(process.env.OTEL_RESOURCE_ATTRIBUTES))
      printNote("service.name in OTEL_RESOURCE_ATTRIBUTES is set here, and overrides serviceName");
  }
}
