import { resolve } from "node:path";
import { listManagedHandlers, readSettings } from "../harnesses/hook-settings.ts";
import { type HarnessInstaller, loadInstallers } from "../hooks/install/installers.ts";
import { runIgnoringErrors } from "../util/try.ts";

/** Returns true if the harness file at the absolute path `file` installs our hooks, and disables none of them. */
export function installsHooks(file: string): boolean {
  return loadInstallers().some((installer) =>
    runIgnoringErrors(() => installer.isGeneratedFile?.(file) || hasEnabledHooks(installer, resolve(file))),
  );
}

function hasEnabledHooks(installer: HarnessInstaller, file: string): boolean {
  const isSettingsFile = [true, false].some((isShared) =>
    file.endsWith(installer.getSettingsFile({ root: "/", env: {}, isUserLevel: false, isShared })),
  );
  if (!isSettingsFile) return false;
  const { values, hooks } = readSettings(file, installer.allowsComments);
  const hasPreToolHook = listManagedHandlers(hooks).some(
    ({ event, matcher }) => event === installer.preToolEventName && matcher === undefined,
  );
  return hasPreToolHook && installer.findDisablingKey?.(values) === undefined;
}
