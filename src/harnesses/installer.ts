import type { JsonObject } from "../util/json-fields.ts";

/** Selects the settings file in which hooks are installed. */
export interface InstallLocation {
  /** The project root. */
  root: string;
  env: NodeJS.ProcessEnv;
  /** Whether to use the user-level settings, which apply to every project, instead of the project's settings. */
  isUserLevel: boolean;
  /** Whether to use the project file that a team commits. Some harnesses have only one project file. */
  isShared?: boolean;
  /** The project root in a linked worktree, if the harness runs there and `root` is in the main checkout. */
  worktreeRoot?: string;
}

/** A planned write or removal of one file. */
export interface FileChange {
  file: string;
  /** The new content of `file`. If it is undefined, the file is removed. */
  text: string | undefined;
  /** A description of the change, which the CLI prints. */
  summary: string;
}

/** Describes how to register ConstraintGuard's hooks in one harness. `NAME/installer.ts` exports it as `installer`. */
export interface Installer {
  /** The names of the events that get a hook. */
  eventNames: readonly string[];
  /** Returns those of `eventNames` that the installed version of the harness would reject in its settings. */
  findUnsupportedEventNames?(env: NodeJS.ProcessEnv): string[];
  /** Whether the settings file may contain JSON comments. */
  allowsComments: boolean;
  /**
   * If defined, the settings file requires this `version`, and each event lists its handlers directly instead of in
   * matcher groups.
   */
  flatFormatVersion?: number;
  getSettingsFile(location: InstallLocation): string;
  /**
   * Returns the project-level locations from which the harness loads hooks when it starts in `location.root`. The first
   * is where `cg install` writes. The default is `[location]`.
   */
  listProjectLocations?(location: InstallLocation): InstallLocation[];
  /** Returns the existing settings files that an administrator manages and that can contain hooks. */
  listAdminSettingsFiles?(env: NodeJS.ProcessEnv): string[];
  /** Returns the settings entry that runs `command` on the event `eventName`. */
  createHandler(eventName: string, command: string): JsonObject;
  /** Returns the change to another file, such as a trust store, that `hooks` needs to change from `before` to `after`. */
  planRelatedChange?(location: InstallLocation, before: JsonObject, after: JsonObject): FileChange | undefined;
  /** Returns true if the project file `file` is one that `planRelatedChange` writes, with exactly that content. */
  isGeneratedFile?(file: string): boolean;
  /** Returns the key in the content `settings` of a settings file that stops the harness from running our hooks. */
  findDisablingKey?(settings: JsonObject): string | undefined;
  /** Returns one message, including the fix, for each reason why the harness would not run the installed `hooks`. */
  findProblems(location: InstallLocation, hooks: JsonObject): string[];
  /** Returns the payload fields of a tool call that writes `file`. `cg doctor` uses them to test the hook. */
  createWritePayload(file: string): JsonObject;
}
