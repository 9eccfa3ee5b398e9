import type { TranscriptFormat } from "../transcripts/transcript-format.ts";
import type { HookPayload, HookProtocol } from "./hook-protocol.ts";

/** Describes the rule files that a harness loads at the start of a session. */
export interface RuleFileLayout {
  /**
   * Paths relative to each searched directory, in load order. A path that ends in `/` is a directory, which is read
   * recursively.
   */
  locations: readonly string[];
  /** Paths that are loaded too if no searched directory has a file of `locations`, rule directories aside. */
  fallbackLocations?: readonly string[];
  /** Paths relative to the harness's user-level directory. The default is none. */
  userLocations?: readonly string[];
  /** Whether the harness loads only the first location that exists in each directory. */
  loadsFirstMatchOnly?: boolean;
  /** The outermost ancestor of the working directory that is searched. By default no ancestor is searched. */
  searchRoot?: "checkout" | "file-system";
  /** A file in the configuration directory that can add locations. `parseLocations` returns them from its content. */
  settings?: { fileName: string; parseLocations(text: string): string[] };
  imports?: RuleFileImports;
  /** Whether the harness skips the file `path` of a rule directory at session start, given its front matter. */
  isSkippedAtStart?(path: string, frontMatter: string): boolean;
}

/** Describes how a rule file imports other files with `@path`. */
export interface RuleFileImports {
  /** The maximum length of a chain of imports. */
  maxDepth: number;
  /** The directory outside which a project file imports nothing. */
  boundary: "working-directory" | "checkout";
  /** Whether a user-level file can import files outside the user-level directory. */
  allowsExternalUserImports?: boolean;
  /** Returns the paths that the rule file `text` imports, as written. */
  findPaths(text: string): string[];
}

/** Describes where a harness stores its configuration and state. */
export interface ConfigLayout {
  /** The name of the configuration directory, both in a project and in the user's home directory. */
  directoryName: string;
  /** Names of the files in that directory that can configure or disable hooks. */
  settingsFileNames: readonly string[];
  /** Paths of such files in a project, if they are not `settingsFileNames` in `directoryName`. */
  projectSettingsPaths?: readonly string[];
  /** Names of the files in the user-level directory that record which projects may run hooks. */
  trustFileNames?: readonly string[];
  /** The environment variable that relocates the user-level directory. */
  homeVariable?: string;
  /** Returns the user-level directory, given the user's home directory `userHome`. */
  getHomeDirectory?(env: NodeJS.ProcessEnv, userHome: string): string;
}

/**
 * Everything that is specific to one harness. Each harness exports one from `NAME/definition.ts`, and registry.ts
 * lists them.
 *
 * A harness with a `hookProtocol` also exports `installer` from `NAME/installer.ts`. The definition does not import
 * that module, so that only the CLI bundles it.
 */
export interface HarnessDefinition<Name extends string = string, Alias extends string = string> {
  /** The identifier in flags, JSON output and stored files. It equals the name of the harness's source directory. */
  name: Name;
  /** Another name that selects this harness's rule files. */
  alias?: Alias;
  /** The product name, for messages. */
  title: string;
  /** The default value of the span attribute `gen_ai.provider.name`. */
  providerName?: string;
  ruleFiles: RuleFileLayout;
  config?: ConfigLayout;
  /** The environment variable that the harness sets to the project root. Shell commands may expand it. */
  projectDirectoryVariable?: string;
  /** Returns a label for the command `program args` if it disables ConstraintGuard in this harness. */
  findDisablingCommand?(program: string, args: readonly string[]): string | undefined;
  /** Whether this harness may have sent `payload`. */
  matchesHookPayload?(payload: HookPayload): boolean;
  hookProtocol?: HookProtocol;
  /** Returns the transcript format. This is a function so that the hook bundle can load the format on first use. */
  getTranscriptFormat?(): TranscriptFormat;
}

/** A definition that has the optional parts `Part`. */
export type HarnessWith<
  Part extends keyof HarnessDefinition,
  Name extends string = string,
  Alias extends string = string,
> = HarnessDefinition<Name, Alias> & Required<Pick<HarnessDefinition, Part>>;
