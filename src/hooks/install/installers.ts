import type { Installer } from "../../harnesses/installer.ts";
import { HOOK_HARNESSES } from "../../harnesses/registry.ts";

/** An `Installer` with the fields of its harness's definition that installation needs. */
export interface HarnessInstaller extends Installer {
  /** The name of the harness. */
  harness: string;
  title: string;
  preToolEventName: string;
  preCommandEventName?: string;
}

/**
 * Loads the installer of every harness that supports hooks. esbuild resolves the template literal as a glob, so the
 * installers and their TOML parser are included only in the CLI bundle, and are evaluated on first use.
 */
export function loadInstallers(): HarnessInstaller[] {
  return HOOK_HARNESSES.map(({ name, title, hookProtocol }) => {
    const { installer } = require(`../../harnesses/${name}/installer.ts`) as { installer: Installer };
    const { preToolEventName, preCommandEventName } = hookProtocol;
    return { ...installer, harness: name, title, preToolEventName, preCommandEventName };
  });
}

/** Loads the installer of the harness named `harnessName`. Throws if that harness does not support hooks. */
export function loadInstaller(harnessName: string): HarnessInstaller {
  const installer = loadInstallers().find(({ harness }) => harness === harnessName);
  if (!installer) throw new RangeError(`harnessName "${harnessName}" has no installer`);
  return installer;
}

/** Returns the events of `installer` that the installed version of its harness accepts. */
export function listSupportedEventNames(installer: Installer, env: NodeJS.ProcessEnv): string[] {
  const unsupportedNames = installer.findUnsupportedEventNames?.(env) ?? [];
  return installer.eventNames.filter((eventName) => !unsupportedNames.includes(eventName));
}
