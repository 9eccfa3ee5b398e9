import { listManagedHandlers, readSettings } from "../../harnesses/hook-settings.ts";
import type { InstallLocation } from "../../harnesses/installer.ts";
import { findMainCheckoutPath } from "../../project/project-root.ts";
import { type HarnessInstaller, loadInstallers } from "./installers.ts";

export interface Installation {
  installer: HarnessInstaller;
  location: InstallLocation;
  file: string;
}

/** Returns the project-level locations from which the harness loads hooks. The first is the default for `cg install`. */
export function listProjectLocations(
  installer: HarnessInstaller,
  root: string,
  env: NodeJS.ProcessEnv,
): InstallLocation[] {
  const location = { root, env, isUserLevel: false };
  return installer.listProjectLocations?.(location) ?? [location];
}

/** Returns the installations that the harnesses load in the project `root`. */
export function findInstallations(root: string, env: NodeJS.ProcessEnv): Installation[] {
  return loadInstallers().flatMap((installer) => {
    const userLocation = { root, env, isUserLevel: true };
    const adminFiles = installer.listAdminSettingsFiles?.(env) ?? [];
    return selectInstalled([
      ...[...listProjectLocations(installer, root, env), userLocation].map((location) =>
        createInstallation(installer, location),
      ),
      ...adminFiles.map((file) => ({ installer, location: userLocation, file })),
    ]);
  });
}

/** Returns the installations in the linked worktree `root` or in its main checkout that are not in `loadedFiles`. */
export function findUnloadedInstallations(
  root: string,
  env: NodeJS.ProcessEnv,
  loadedFiles: readonly string[],
): Installation[] {
  const mainRoot = findMainCheckoutPath(root);
  if (!mainRoot) return [];
  const locations = [root, mainRoot].flatMap((root) =>
    [false, true].map((isShared) => ({ root, env, isUserLevel: false, isShared })),
  );
  return loadInstallers()
    .flatMap((installer) => selectInstalled(locations.map((location) => createInstallation(installer, location))))
    .filter(({ file }) => !loadedFiles.includes(file));
}

export function createInstallation(installer: HarnessInstaller, location: InstallLocation): Installation {
  return { installer, location, file: installer.getSettingsFile(location) };
}

/** Returns the `candidates` that have hooks, one per file. An unreadable file is included, because it may have some. */
function selectInstalled(candidates: readonly Installation[]): Installation[] {
  return [...new Map(candidates.map((candidate) => [candidate.file, candidate])).values()].filter(
    ({ installer, file }) => {
      try {
        return listManagedHandlers(readSettings(file, installer.allowsComments).hooks).length > 0;
      } catch {
        return true;
      }
    },
  );
}
