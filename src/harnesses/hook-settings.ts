import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { applyEdits, type JSONPath, modify, parse } from "jsonc-parser";
import { ConstraintGuardError } from "../errors.ts";
import { readTextFile } from "../system/files.ts";
import { parseJson } from "../system/json.ts";
import { isJsonObject, type JsonObject, toArray, toJsonObject } from "../util/json-fields.ts";
import { HOOK_HARNESSES } from "./registry.ts";

const HARNESS_NAMES_PATTERN = HOOK_HARNESSES.map(({ name }) => name).join("|");
/** Matches the hook commands that every release since 1.0.0 has installed. */
const MANAGED_COMMAND = new RegExp(String.raw`[\\/]hook\.(?:pl|cjs)['"] .*\b(?:${HARNESS_NAMES_PATTERN}) `);
/** Matches the commands that contain no machine-specific path. */
const PORTABLE_COMMAND = /^\/bin\/sh -c '[^']* hook --harness [^']*' constraintguard(?: |$)/;

export interface HookSettings {
  text: string;
  values: JsonObject;
  hooks: JsonObject;
}

export interface IndexedHandler {
  event: string;
  groupIndex: number;
  index: number;
  matcher: unknown;
  handler: JsonObject;
}

/**
 * Reads the settings in `file`. A missing or blank file has no settings. Throws `invalid_config` if it is malformed.
 */
export function readSettings(file: string, allowsComments: boolean): HookSettings {
  const text = existsSync(file) ? readTextFile(file) : "";
  const values = text.trim() === "" ? {} : parseJson(text, file, { comments: allowsComments });
  if (!isJsonObject(values)) throw createInvalidSettingsError(file, "the top level must be an object");
  if (!isJsonObject(values.hooks ?? {})) throw createInvalidSettingsError(file, '"hooks" must be an object');
  return { text, values, hooks: toJsonObject(values.hooks) };
}

export function listHandlers(hooks: JsonObject): IndexedHandler[] {
  return Object.entries(hooks).flatMap(([event, groups]) =>
    toArray(groups)
      .map(toJsonObject)
      .flatMap((group, groupIndex) =>
        // In the flat format, each entry is one handler.
        toArray(group.hooks ?? [group]).map((handler, index) => ({
          event,
          groupIndex,
          index,
          matcher: group.matcher,
          handler: toJsonObject(handler),
        })),
      ),
  );
}

/** Whether `command` is a hook command that `cg install` wrote. */
export function isManagedCommand(command: unknown): boolean {
  return typeof command === "string" && (MANAGED_COMMAND.test(command) || isPortableCommand(command));
}

export function isPortableCommand(command: unknown): boolean {
  return typeof command === "string" && PORTABLE_COMMAND.test(command);
}

export function listManagedHandlers(hooks: JsonObject): IndexedHandler[] {
  return listHandlers(hooks).filter(({ handler }) => isManagedCommand(handler.command));
}

/**
 * Returns `settings` with the managed handlers replaced by `expectedHandlers`, which is keyed by event name. Other
 * entries keep their order and comments. `flatFormatVersion` is that of the `Installer`.
 */
export function replaceManagedHandlers(
  file: string,
  settings: HookSettings,
  expectedHandlers: ReadonlyMap<string, JsonObject>,
  flatFormatVersion?: number,
): HookSettings {
  let text = settings.text.trim() === "" ? "{}\n" : settings.text;
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
  const applyEdit = (path: JSONPath, value: unknown): void => {
    text = applyEdits(text, modify(text, path, value, { formattingOptions }));
  };
  const parseHooks = (): JsonObject => toJsonObject(toJsonObject(parse(text)).hooks);

  const isFlat = flatFormatVersion !== undefined;
  if (isFlat && expectedHandlers.size > 0 && settings.values.version === undefined)
    applyEdit(["version"], flatFormatVersion);
  const missingHandlers = new Map(expectedHandlers);
  // Iterate in reverse, so that a removal does not shift the indexes of the remaining handlers.
  for (const { event, groupIndex, index, matcher, handler } of listManagedHandlers(settings.hooks).reverse()) {
    const replacement = matcher === undefined ? missingHandlers.get(event) : undefined;
    const groups = toArray(parseHooks()[event]);
    if (replacement) {
      missingHandlers.delete(event);
      if (!isDeepStrictEqual(handler, replacement))
        applyEdit(
          ["hooks", event, groupIndex, ...(toJsonObject(groups[groupIndex]).hooks ? ["hooks", index] : [])],
          replacement,
        );
    } else if (toArray(toJsonObject(groups[groupIndex]).hooks).length > 1)
      applyEdit(["hooks", event, groupIndex, "hooks", index], undefined);
    else if (groups.length > 1) applyEdit(["hooks", event, groupIndex], undefined);
    else applyEdit(Object.keys(parseHooks()).length > 1 ? ["hooks", event] : ["hooks"], undefined);
  }
  if (missingHandlers.size > 0 && settings.values.hooks === null) applyEdit(["hooks"], {});
  for (const [event, handler] of missingHandlers) {
    const groups = parseHooks()[event];
    const entry = isFlat ? handler : { hooks: [handler] };
    if (groups === undefined) applyEdit(["hooks", event], [entry]);
    else if (Array.isArray(groups)) applyEdit(["hooks", event, -1], entry);
    else throw createInvalidSettingsError(file, `"hooks.${event}" must be an array`);
  }
  const isOnlyVersionLeft = isFlat && text !== settings.text && Object.keys(parse(text)).join() === "version";
  if (isOnlyVersionLeft) applyEdit(["version"], undefined);
  const values = toJsonObject(parseJson(text, file, { comments: true }));
  return { text, values, hooks: toJsonObject(values.hooks) };
}

function createInvalidSettingsError(file: string, problem: string): ConstraintGuardError {
  return new ConstraintGuardError("invalid_config", `${file}: ${problem}. Nothing was changed.`);
}

/** Implements `Installer.findDisablingKey` for the harnesses that have the setting `disableAllHooks`. */
export function findDisableAllHooksKey(settings: JsonObject): string | undefined {
  return settings.disableAllHooks === true ? "disableAllHooks" : undefined;
}

/** Returns one message for each of `files` in which `findDisablingKey` finds a key. `title` names the harness. */
export function describeDisablingKeys(
  title: string,
  files: readonly string[],
  findDisablingKey: (settings: JsonObject) => string | undefined,
): string[] {
  return [...new Set(files)].flatMap((file) => {
    const key = findDisablingKey(readSettings(file, true).values);
    return key ? `ConstraintGuard hooks are disabled in ${title}. Correct "${key}" in ${file}.` : [];
  });
}
