import { rmSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { ConstraintGuardError, getErrorMessage } from "../../errors.ts";
import {
  isPortableCommand,
  listManagedHandlers,
  readSettings,
  replaceManagedHandlers,
} from "../../harnesses/hook-settings.ts";
import type { FileChange, InstallLocation } from "../../harnesses/installer.ts";
import { writeFileAtomic } from "../../system/files.ts";
import type { JsonObject } from "../../util/json-fields.ts";
import { buildHookCommand, buildPortableCommand } from "./command.ts";
import { type HarnessInstaller, listSupportedEventNames } from "./installers.ts";
import { isTrackedFile, planExcludeChange } from "./version-control.ts";

/** Returns true if the hooks at `location` must be portable, because the file is shared, tracked or already portable. */
export function needsPortableCommand(installer: HarnessInstaller, location: InstallLocation): boolean {
  const file = installer.getSettingsFile(location);
  const handlers = listManagedHandlers(readSettings(file, installer.allowsComments).hooks);
  return location.isShared || handlers.some(({ handler }) => isPortableCommand(handler.command)) || isTrackedFile(file);
}

/** Returns the file changes that install hooks which run the package in `distDirectory`. It writes nothing. */
export function planInstall(
  installer: HarnessInstaller,
  location: InstallLocation,
  distDirectory: string,
): FileChange[] {
  const { harness, preToolEventName, preCommandEventName } = installer;
  const eventNames = listSupportedEventNames(installer, location.env);
  const isPortable = needsPortableCommand(installer, location);
  const handlers = eventNames.map((eventName) => {
    const isBlocking = eventName === preToolEventName || eventName === preCommandEventName;
    const command = isPortable
      ? buildPortableCommand(harness, eventName, isBlocking, location.isUserLevel)
      : buildHookCommand(distDirectory, harness, isBlocking, location);
    return [eventName, installer.createHandler(eventName, command)] as const;
  });
  return planChanges(installer, location, new Map(handlers), `hooks for ${eventNames.join(", ")}`, !isPortable);
}

export function planUninstall(installer: HarnessInstaller, location: InstallLocation): FileChange[] {
  return planChanges(installer, location, new Map(), "ConstraintGuard hooks removed", false);
}

export function applyChanges(changes: readonly FileChange[]): void {
  for (const { file, text } of changes) {
    try {
      if (text === undefined) rmSync(file);
      else writeFileAtomic(file, text);
    } catch (cause) {
      throw new ConstraintGuardError("unreadable", `cannot write ${file}: ${getErrorMessage(cause)}`, { cause });
    }
  }
}

function planChanges(
  installer: HarnessInstaller,
  location: InstallLocation,
  handlers: ReadonlyMap<string, JsonObject>,
  summary: string,
  hasMachinePaths: boolean,
): FileChange[] {
  const file = installer.getSettingsFile(location);
  const before = readSettings(file, installer.allowsComments);
  const after = replaceManagedHandlers(file, before, handlers, installer.flatFormatVersion);
  const text = /^\s*\{\s*\}\s*$/.test(after.text) ? undefined : after.text;
  const settingsChanges = isDeepStrictEqual(before.values, after.values) ? [] : [{ file, text, summary }];
  const excludeChange = location.isUserLevel ? undefined : planExcludeChange(file, hasMachinePaths);
  const relatedChange = installer.planRelatedChange?.(location, before.hooks, after.hooks);
  return [...settingsChanges, relatedChange ?? [], excludeChange ?? []].flat();
}
