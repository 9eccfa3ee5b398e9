import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse, patch } from "@decimalturn/toml-patch";
import { ConstraintGuardError } from "../../errors.ts";
import { findMainCheckout } from "../../project/git.ts";
import { findCheckoutRoot, findMainCheckoutPath, resolveRealPath } from "../../project/project-root.ts";
import { readTextFile } from "../../system/files.ts";
import { type JsonObject, toJsonObject } from "../../util/json-fields.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import { type IndexedHandler, isManagedCommand, listHandlers, listManagedHandlers } from "../hook-settings.ts";
import type { FileChange, Installer, InstallLocation } from "../installer.ts";
import { config } from "./config.ts";

const TIMEOUT_SECONDS = 60;
/** For these events, Codex clamps the timeout to 3 s, prints a warning, and hashes the clamped value. */
const SHORT_TIMEOUT_EVENTS = ["Interrupt", "SessionEnd"];
const CONTEXT_EVENTS = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart"];

export const installer: Installer = {
  eventNames: [...CONTEXT_EVENTS, "PreCompact", "PostCompact", "SubagentStop", "Stop", ...SHORT_TIMEOUT_EVENTS],
  allowsComments: false,
  getSettingsFile,
  createHandler: (event, command) => ({
    type: "command",
    command,
    timeout: SHORT_TIMEOUT_EVENTS.includes(event) ? 3 : TIMEOUT_SECONDS,
    // The default limit is measured in bytes, so it would truncate a pin in Chinese or Japanese.
    ...(CONTEXT_EVENTS.includes(event) && { additionalContextLimit: 0 }),
    ...(event === "PreToolUse" && { onFailure: "block" }),
  }),
  // In a linked worktree, Codex loads the hooks of the main checkout instead of the worktree's.
  listProjectLocations(location) {
    const mainRoot = findMainCheckoutPath(location.root);
    return [mainRoot ? { ...location, root: mainRoot, worktreeRoot: location.root } : location];
  },
  planRelatedChange: planTrustChange,
  findProblems,
  createWritePayload: (file) => ({
    tool_name: "apply_patch",
    tool_input: { command: `*** Begin Patch\n*** Add File: ${file}\n+\n*** End Patch\n` },
  }),
};

function resolveHomeDirectory(env: NodeJS.ProcessEnv): string {
  return env.CODEX_HOME ? resolveRealPath(env.CODEX_HOME) : join(homedir(), config.directoryName);
}

function getSettingsFile({ root, env, isUserLevel }: InstallLocation): string {
  return join(isUserLevel ? resolveHomeDirectory(env) : join(root, config.directoryName), "hooks.json");
}

function readConfig({ env }: InstallLocation): { file: string; text: string; values: JsonObject; trust: JsonObject } {
  const file = join(resolveHomeDirectory(env), "config.toml");
  const text = existsSync(file) ? readTextFile(file) : "";
  const values = parseToml(text, file);
  // The parser creates null-prototype objects, which `isDeepStrictEqual` distinguishes from object literals.
  return { file, text, values, trust: structuredClone(toJsonObject(toJsonObject(values.hooks).state)) };
}

/** Parses `text`. The error omits the parser's message, which quotes a line that may contain an API key. */
function parseToml(text: string, file: string): JsonObject {
  try {
    return parse(text);
  } catch (cause) {
    const { line } = cause as { line?: number };
    const message = `${file}${line ? `:${line}` : ""}: invalid TOML; correct it. Nothing was changed.`;
    throw new ConstraintGuardError("invalid_config", message, { cause });
  }
}

function toSnakeCase(event: string): string {
  return event.replace(/\B[A-Z]/g, "_$&").toLowerCase();
}

function getTrustKey(location: InstallLocation, { event, groupIndex, index }: IndexedHandler): string {
  return `${getSettingsFile(location)}:${toSnakeCase(event)}:${groupIndex}:${index}`;
}

/** Computes the hash that Codex uses: SHA-256 of the handler's JSON, with sorted keys and default values included. */
function computeTrustHash({ event, handler }: IndexedHandler): string {
  const fields = Object.entries({ async: false, ...handler }).sort(([a], [b]) => (a < b ? -1 : 1));
  const identity = JSON.stringify({ event_name: toSnakeCase(event), hooks: [Object.fromEntries(fields)] });
  return `sha256:${createHash("sha256").update(identity).digest("hex")}`;
}

/**
 * Returns the change to `config.toml` that trusts the managed hooks, because Codex silently skips untrusted hooks.
 * Trust is keyed by index, so the entry of any other hook moves with that hook. No other hook becomes trusted.
 */
function planTrustChange(location: InstallLocation, before: JsonObject, after: JsonObject): FileChange | undefined {
  const { file, text, values, trust } = readConfig(location);
  const isManagedHandler = ({ handler }: IndexedHandler): boolean => isManagedCommand(handler.command);
  const unmanagedHandlers = listHandlers(before).filter((indexedHandler) => !isManagedHandler(indexedHandler));
  const expectedTrust: Record<string, unknown> = { ...trust };
  for (const indexedHandler of listHandlers(before)) delete expectedTrust[getTrustKey(location, indexedHandler)];
  for (const indexedHandler of listHandlers(after)) {
    const previousHandler = isManagedHandler(indexedHandler) ? undefined : unmanagedHandlers.shift();
    const entry = previousHandler
      ? trust[getTrustKey(location, previousHandler)]
      : { trusted_hash: computeTrustHash(indexedHandler) };
    if (entry) expectedTrust[getTrustKey(location, indexedHandler)] = entry;
  }
  if (isDeepStrictEqual(expectedTrust, trust)) return undefined;

  // New entries are appended in the table syntax that Codex writes.
  const addedKeys = Object.keys(expectedTrust).filter((key) => !Object.hasOwn(trust, key));
  const retainedTrust = Object.fromEntries(Object.entries(expectedTrust).filter(([key]) => !addedKeys.includes(key)));
  const isRetainedTrustUnchanged = isDeepStrictEqual(retainedTrust, trust);
  const patchedText = isRetainedTrustUnchanged
    ? text
    : patch(text, replaceTable(values, "hooks", replaceTable(toJsonObject(values.hooks), "state", retainedTrust)));
  const tables = addedKeys.flatMap((key) => [
    "",
    `[hooks.state.${JSON.stringify(key)}]`,
    ...Object.entries(toJsonObject(expectedTrust[key])).map(([name, value]) => `${name} = ${JSON.stringify(value)}`),
  ]);
  const lines = [...(patchedText.trim() === "" ? tables.slice(1) : [patchedText.trimEnd(), ...tables]), ""];
  const result = lines.join(text.includes("\r\n") ? "\r\n" : "\n");
  parseToml(result, file);
  const handlerCount = listManagedHandlers(after).length;
  const summary =
    handlerCount > 0
      ? `these ${handlerCount} hooks, and no others, marked as trusted`
      : "trust entries of ConstraintGuard hooks removed";
  return { file, text: result, summary };
}

function replaceTable(parent: JsonObject, name: string, table: JsonObject): JsonObject {
  const { [name]: _, ...rest } = parent;
  return Object.keys(table).length > 0 ? { ...parent, [name]: table } : rest;
}

/** Returns the settings in the administrator's `requirementsFile` that stop Codex from running a user's hooks. */
export function findAdminProblems(requirementsFile = "/etc/codex/requirements.toml"): string[] {
  const text = runIgnoringErrors(() => readTextFile(requirementsFile)) ?? "";
  const values = parseToml(text, requirementsFile);
  const isRestricted =
    values.allow_managed_hooks_only === true && listManagedHandlers(toJsonObject(values.hooks)).length === 0;
  const key =
    toJsonObject(values.features).hooks === false ? "features.hooks" : isRestricted && "allow_managed_hooks_only";
  return key
    ? [`Codex does not run these hooks, because of "${key}" in ${requirementsFile}. Ask your administrator.`]
    : [];
}

function findProblems(location: InstallLocation, hooks: JsonObject): string[] {
  const { file, values, trust } = readConfig(location);
  const problems: string[] = [];
  const untrustedHandlers = listManagedHandlers(hooks).filter((indexedHandler) => {
    const { trusted_hash, enabled } = toJsonObject(trust[getTrustKey(location, indexedHandler)]);
    return trusted_hash !== computeTrustHash(indexedHandler) || enabled === false;
  });
  if (untrustedHandlers.length > 0) {
    const events = untrustedHandlers.map(({ event }) => event).join(", ");
    problems.push(
      `Codex does not trust the hooks for ${events}. Run \`cg install codex${location.isUserLevel ? " --user" : ""}\`.`,
    );
  }
  if (toJsonObject(values.features).hooks === false)
    problems.push(`Codex runs no hooks. Remove "features.hooks" from ${file}.`);
  problems.push(...findAdminProblems());
  const { worktreeRoot } = location;
  if (worktreeRoot && !existsSync(join(worktreeRoot, config.directoryName))) {
    problems.push(
      `Codex runs the main checkout's hooks only in a worktree that has its own directory ${join(worktreeRoot, config.directoryName)}. Create it, or install with --user.`,
    );
  }
  const checkout = findCheckoutRoot(worktreeRoot ?? location.root);
  const trustLevel = [worktreeRoot ?? location.root, checkout, checkout && findMainCheckout(checkout)]
    .map((directory) => toJsonObject(toJsonObject(values.projects)[directory ?? ""]).trust_level)
    .find(Boolean);
  // The installer does not set `trust_level`, because that also lets the repository's Codex settings run programs.
  if (!location.isUserLevel && trustLevel !== "trusted") {
    problems.push(
      "Codex runs a project's hooks only once you trust the project. Start `codex` here and trust it, or install with --user.",
    );
  }
  return problems;
}
