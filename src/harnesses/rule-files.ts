import { statSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { findCheckoutRoot, listAncestorDirectories, resolveRealPath } from "../project/project-root.ts";
import { readDirectoryEntries } from "../system/directory-entries.ts";
import { readTextFile } from "../system/files.ts";
import { runIgnoringErrors } from "../util/try.ts";
import { splitFrontMatter } from "./front-matter.ts";
import type { HarnessDefinition } from "./harness.ts";
import { HARNESS_DEFINITIONS } from "./registry.ts";

export interface RuleFile {
  source: string;
  /** The content, with the front matter replaced by blank lines to preserve line numbers. */
  text: string;
}

export interface UserEnvironment {
  env: NodeJS.ProcessEnv;
  userHome: string;
}

interface SearchOptions {
  /** Whether to include the files that the harness loads only on a condition, and names in any letter case. */
  isExhaustive?: boolean;
  /** If set, user-level files and ancestors outside the checkout are searched too. */
  user?: UserEnvironment;
}

/** A harness also imports source code and data, but those files contain no rules. */
const PROSE_FILE_PATTERN = /(?:\.(?:md[cx]?|markdown|txt|rst|adoc)|[\\/]\.?[^.\\/]+)$/i;

function selectHarnesses(harnessName: string | undefined): HarnessDefinition[] {
  return HARNESS_DEFINITIONS.filter(({ name, alias }) => [undefined, name, alias].includes(harnessName));
}

/** Returns the rule file locations of the harness named `harnessName`, or of every harness if it is undefined. */
export function getRuleFileLocations(harnessName?: string): string[] {
  const layouts = selectHarnesses(harnessName).map(({ ruleFiles }) => ruleFiles);
  return [...new Set(layouts.flatMap(({ locations, fallbackLocations = [] }) => [...locations, ...fallbackLocations]))];
}

/**
 * Reads the rule file `path`. If `path` is a directory, reads the files of its checkout that the harness `harnessName`
 * can load when it starts there, or those of every harness if `harnessName` is undefined.
 */
export function readRuleFiles(path: string, harnessName?: string): RuleFile[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory())
    return [{ source: path, text: parseRuleFile(path).text }];
  return searchRuleFiles(path, harnessName, { isExhaustive: true });
}

/**
 * Reads the rule files that the harness `harnessName` loads when a session starts in `directory`. Without `user`, only
 * the files in the checkout are read.
 */
export function readStartupRuleFiles(directory: string, harnessName: string, user?: UserEnvironment): RuleFile[] {
  return searchRuleFiles(directory, harnessName, { user });
}

function searchRuleFiles(directory: string, harnessName: string | undefined, options: SearchOptions): RuleFile[] {
  // Rule files are often symbolic links to each other, so they are deduplicated by real path.
  const filesByRealPath = new Map<string, RuleFile>();
  for (const harness of selectHarnesses(harnessName)) {
    for (const [realPath, file] of readHarnessRuleFiles(directory, harness, options))
      filesByRealPath.getOrInsert(realPath, file);
  }
  return [...filesByRealPath.values()];
}

function readHarnessRuleFiles(
  directory: string,
  harness: HarnessDefinition,
  options: SearchOptions,
): Map<string, RuleFile> {
  const { imports, isSkippedAtStart } = harness.ruleFiles;
  const { user, isExhaustive } = options;
  const filesByRealPath = new Map<string, RuleFile>();
  const addRuleFile = (
    source: string,
    boundary: string | undefined,
    depth: number,
    isInRuleDirectory = false,
  ): void => {
    const realPath = resolveRealPath(source);
    if (filesByRealPath.has(realPath)) return;
    const { text, frontMatter } = parseRuleFile(source);
    if (isInRuleDirectory && !isExhaustive && isSkippedAtStart?.(source, frontMatter)) return;
    filesByRealPath.set(realPath, { source, text });
    if (!imports || depth === imports.maxDepth || !text.includes("@")) return;
    for (const path of imports.findPaths(text)) {
      const target = resolveImportPath(path, source, user);
      // The boundary also prevents a cloned repository from adding the user's other files to a pin.
      if (
        PROSE_FILE_PATTERN.test(target) &&
        isFile(target) &&
        (boundary === undefined || isInsideDirectory(target, boundary))
      )
        addRuleFile(target, boundary, depth + 1);
    }
  };

  const checkoutRoot = findCheckoutRoot(directory) ?? resolve(directory);
  const userDirectory = user && harness.config?.getHomeDirectory?.(user.env, user.userHome);
  const { userMatches, projectMatches } = findRuleFiles(directory, checkoutRoot, userDirectory, harness, options);
  for (const { path, isInRuleDirectory } of userMatches)
    addRuleFile(path, imports?.allowsExternalUserImports ? undefined : userDirectory, 0, isInRuleDirectory);
  for (const { path, isInRuleDirectory } of projectMatches)
    addRuleFile(path, imports?.boundary === "checkout" ? checkoutRoot : directory, 0, isInRuleDirectory);
  return filesByRealPath;
}

interface LocationMatch {
  path: string;
  isInRuleDirectory: boolean;
}

/** Returns the files that `harness` loads directly, with those of outer directories first. */
function findRuleFiles(
  directory: string,
  checkoutRoot: string,
  userDirectory: string | undefined,
  { ruleFiles: layout, config }: HarnessDefinition,
  { user, isExhaustive = false }: SearchOptions,
): { userMatches: LocationMatch[]; projectMatches: LocationMatch[] } {
  const matchLocations = (root: string, locations: readonly string[]): LocationMatch[] => {
    const matches = locations.flatMap((location) =>
      resolveLocation(root, location, isExhaustive).map((path) => ({
        path,
        isInRuleDirectory: location.endsWith("/"),
      })),
    );
    return layout.loadsFirstMatchOnly ? matches.slice(0, 1) : matches;
  };
  const readConfiguredLocations = (configDirectory: string | undefined): string[] | undefined => {
    const path = layout.settings && configDirectory && join(configDirectory, layout.settings.fileName);
    const names = path && isFile(path) ? layout.settings?.parseLocations(readTextFile(path)) : undefined;
    // A name with a directory part could refer to a file outside the project.
    return names?.length ? names.filter((name) => !/[\\/]/.test(name)) : undefined;
  };
  const configuredLocations =
    readConfiguredLocations(config && join(directory, config.directoryName)) ??
    readConfiguredLocations(config && join(checkoutRoot, config.directoryName)) ??
    readConfiguredLocations(userDirectory) ??
    [];
  const searchesOutsideCheckout = user !== undefined && layout.searchRoot === "file-system";
  const directories = listAncestorDirectories(directory)
    .filter(
      (ancestor, index) =>
        index === 0 || searchesOutsideCheckout || (layout.searchRoot && ancestor.length >= checkoutRoot.length),
    )
    // Each path is relative if `directory` is, because it is shown as the source of a rule.
    .map((ancestor) => join(directory, relative(directory, ancestor)))
    .reverse();
  const userMatches = userDirectory === undefined ? [] : matchLocations(userDirectory, layout.userLocations ?? []);
  const matchInDirectories = (locations: readonly string[]): LocationMatch[] =>
    directories
      .flatMap((root) => matchLocations(root, locations))
      // The home directory is often an ancestor, and its configuration directory is not part of the project.
      .filter(({ path }) => !userMatches.some((match) => resolve(match.path) === resolve(path)));
  const matches = matchInDirectories([...layout.locations, ...configuredLocations]);
  const needsFallback = matches.every(({ isInRuleDirectory }) => isInRuleDirectory);
  return {
    userMatches,
    projectMatches: needsFallback ? [...matches, ...matchInDirectories(layout.fallbackLocations ?? [])] : matches,
  };
}

function parseRuleFile(path: string): ReturnType<typeof splitFrontMatter> {
  return splitFrontMatter(readTextFile(path), /\.mdc$/i.test(path));
}

function resolveImportPath(path: string, importingFile: string, user: UserEnvironment | undefined): string {
  if (user && path.startsWith("~/")) return join(user.userHome, path.slice(2));
  return isAbsolute(path) ? path : join(dirname(importingFile), path);
}

/** Returns the files at `location` under `root`. */
function resolveLocation(root: string, location: string, ignoresCase: boolean): string[] {
  let paths = [ignoresCase ? root : join(root, location)];
  for (const name of ignoresCase ? location.toLowerCase().split("/").filter(Boolean) : []) {
    paths = paths.flatMap((directory) =>
      readDirectoryEntries(directory).flatMap((entry) =>
        entry.name.toLowerCase() === name ? join(directory, entry.name) : [],
      ),
    );
  }
  return location.endsWith("/") ? paths.flatMap(listMarkdownFiles) : paths.filter(isFile);
}

function listMarkdownFiles(directory: string): string[] {
  return readDirectoryEntries(directory).flatMap((entry) => {
    const path = join(directory, entry.name);
    if (entry.isDirectory()) return listMarkdownFiles(path);
    return /\.mdc?$/i.test(entry.name) && isFile(path) ? path : [];
  });
}

function isInsideDirectory(path: string, directory: string): boolean {
  return resolveRealPath(path).startsWith(resolveRealPath(directory) + sep);
}

/** Returns false if `path` is invalid, because any word after an `@` is tried as a path. */
function isFile(path: string): boolean {
  return runIgnoringErrors(() => statSync(path, { throwIfNoEntry: false })?.isFile()) === true;
}
