import { existsSync } from "node:fs";
import { join } from "node:path";
import { ConstraintGuardError } from "../errors.ts";
import { readTextFile, writeFileAtomic } from "./files.ts";
import { parseJsonc } from "./json.ts";
import { formatJsonFile } from "./json-edits.ts";
import { getUserDirectories } from "./user-directories.ts";

/** The per-user settings in config.json. Project files never override or extend them. */
export interface UserConfig {
  endpoint?: string;
  headers?: string;
  serviceName?: string;
  content?: boolean;
  ruleText?: boolean;
  prometheus?: boolean;
}

export const CONFIG_KEYS: Record<keyof UserConfig, { type: "string" | "boolean"; description: string }> = {
  endpoint: { type: "string", description: "base URL of an OTLP/HTTP collector, such as http://localhost:4318" },
  headers: { type: "string", description: "sent to that endpoint only, as name=value,name=value" },
  serviceName: { type: "string", description: "the service.name of your sessions" },
  content: { type: "boolean", description: "export rule text, commands, tool arguments and absolute paths" },
  ruleText: { type: "boolean", description: "export rule text, and no other content" },
  prometheus: { type: "boolean", description: "hooks keep totals for `cg otel serve` even with no endpoint" },
};

const CONFIG_VERSION = 1;
/** Matches one `name=value` pair. The OpenTelemetry header parser silently drops or truncates any other form. */
const HEADER_PATTERN = /^ *[\w.-]+ *=(?:(?![%;])[ -~]|%[2-7][\da-f])+$/i;

export function getUserConfigPath(env: NodeJS.ProcessEnv = process.env): string {
  return join(getUserDirectories(env).config, "config.json");
}

/** Parses `text` as an HTTP or HTTPS URL. The error message omits `text`, which may contain a password. */
export function parseEndpoint(text: string, settingName: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  const message = `${settingName} must be a URL that starts with http:// or https://, such as http://localhost:4318`;
  throw new ConstraintGuardError("invalid_config", message);
}

/** Returns `url` without its credentials, query and trailing slash, for use in messages. */
export function formatUrlForDisplay(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname.replace(/\/$/, "");
}

/** Returns the part of `endpoint` that identifies a collector: its origin and its path without the signal's suffix. */
export function getCollectorId(endpoint: string): string {
  return URL.canParse(endpoint) ? formatUrlForDisplay(endpoint).replace(/\/v1\/(traces|metrics|logs)$/, "") : endpoint;
}

function validateUserConfig(config: object, errorPrefix: string): UserConfig {
  const throwConfigError = (problem: string): never => {
    throw new ConstraintGuardError("invalid_config", `${errorPrefix}${problem}`);
  };
  for (const [key, value] of Object.entries(config)) {
    if (!Object.hasOwn(CONFIG_KEYS, key))
      throwConfigError(`unknown key "${key}"; use ${Object.keys(CONFIG_KEYS).join(", ")}`);
    const { type } = CONFIG_KEYS[key as keyof UserConfig];
    if (value === undefined) continue;
    if (typeof value !== type) throwConfigError(`${key} must be ${type === "string" ? "a string" : "true or false"}`);
    if (key === "endpoint") parseEndpoint(value, `${errorPrefix}endpoint`);
    if (key === "headers" && !value.split(",").every((pair: string) => HEADER_PATTERN.test(pair))) {
      throwConfigError(
        "headers must be name=value,name=value in ASCII; in a value, write , as %2C, ; as %3B and % as %25",
      );
    }
  }
  return config;
}

export function readUserConfig(env: NodeJS.ProcessEnv = process.env): UserConfig {
  const file = getUserConfigPath(env);
  return validateUserConfig(readConfigFile(file), `${file}: `);
}

function readConfigFile(file: string): object {
  if (!existsSync(file)) return {};
  const value = parseJsonc(readTextFile(file), file);
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw new ConstraintGuardError("invalid_config", `${file} must contain a JSON object; correct or delete it`);
  }
  const { version = CONFIG_VERSION, ...config } = value as { version?: unknown };
  if (version !== CONFIG_VERSION) {
    throw new ConstraintGuardError(
      "invalid_config",
      `${file}: version must be the number ${CONFIG_VERSION}; a newer file needs a newer constraintguard`,
    );
  }
  return config;
}

/**
 * Merges `changes` into the config file and returns the result. A key whose value is undefined is removed. The stored
 * headers belong to the stored endpoint, so they are removed with it, and `onNotice` is called.
 */
export function updateUserConfig(
  changes: UserConfig,
  onNotice: (message: string) => void,
  env: NodeJS.ProcessEnv = process.env,
): UserConfig {
  const file = getUserConfigPath(env);
  const previous: UserConfig = readConfigFile(file);
  const config = validateUserConfig({ ...previous, ...validateUserConfig(changes, "") }, `${file}: `);
  const hasEndpointChanged =
    previous.endpoint !== undefined &&
    getCollectorId(String(previous.endpoint)) !== getCollectorId(config.endpoint ?? "");
  if (hasEndpointChanged && config.headers !== undefined && changes.headers === undefined) {
    delete config.headers;
    onNotice("removed the headers of the previous endpoint; `cg config set headers` sets new ones");
  }
  try {
    const previousText = existsSync(file) ? readTextFile(file) : undefined;
    writeFileAtomic(file, formatJsonFile({ version: CONFIG_VERSION, ...config }, previousText), 0o600);
  } catch (cause) {
    const message = `cannot write ${file} (${(cause as NodeJS.ErrnoException).code}). Set CG_HOME to a writable directory.`;
    throw new ConstraintGuardError("invalid_config", message, { cause });
  }
  return config;
}
