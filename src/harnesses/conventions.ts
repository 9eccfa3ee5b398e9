import type { HarnessConventions } from "../tool-calls/workspace.ts";
import { HARNESS_DEFINITIONS } from "./registry.ts";

const NOTES_DIRECTORIES =
  "(?:plans|todos|tasks|memory|memories|agent-memory(?:-local)?|projects/[^/]+/memory|session-state|tmp)(?:/|$)";

const configLayouts = HARNESS_DEFINITIONS.flatMap(({ config }) => config ?? []);

function toAlternation(literals: readonly string[]): string {
  return `(?:${literals.map(RegExp.escape).join("|")})`;
}

const projectSettingsPaths = configLayouts.flatMap(
  ({ directoryName, settingsFileNames, projectSettingsPaths }) =>
    projectSettingsPaths ?? settingsFileNames.map((fileName) => `${directoryName}/${fileName}`),
);
const userSettingsFileNames = configLayouts.flatMap(({ settingsFileNames, trustFileNames = [] }) => [
  ...settingsFileNames,
  ...trustFileNames,
]);
const directoryNames = configLayouts.map(({ directoryName }) => directoryName);

/** The conventions of all registered harnesses, for the modules that may not import the registry. */
export const HARNESS_CONVENTIONS: HarnessConventions = {
  projectSettingsPattern: new RegExp(`(?:^|/)${toAlternation(projectSettingsPaths)}$`, "i"),
  userSettingsPattern: new RegExp(`^${toAlternation(userSettingsFileNames)}$`, "i"),
  userNotesPattern: new RegExp(`^${NOTES_DIRECTORIES}`),
  projectNotesPattern: new RegExp(`(?:^|/)${toAlternation(directoryNames)}/${NOTES_DIRECTORIES}`),
  projectDirectoryVariables: HARNESS_DEFINITIONS.flatMap(
    ({ projectDirectoryVariable }) => projectDirectoryVariable ?? [],
  ),
  findDisablingCommand: (program, args) =>
    HARNESS_DEFINITIONS.map((harness) => harness.findDisablingCommand?.(program, args)).find(Boolean),
};

/** Returns the user-level configuration directory of each harness, given the user's home directory `userHome`. */
export function listHarnessDirectories(env: NodeJS.ProcessEnv, userHome: string): string[] {
  return configLayouts.flatMap((config) => config.getHomeDirectory?.(env, userHome) ?? []);
}
