/**
 * These functions classify a file by its path. Paths are relative to the project root and use `/`; the root directory
 * is "".
 */

export type FileKind = "source" | "test" | "docs" | "other";

const SOURCE_PATH_PATTERN =
  /\.(?:[cm]?[jt]sx?|vue|svelte|astro|pyi?|go|rs|[ch](?:pp|xx)?|cc|hh|mm?|java|kts?|scala|groovy|rb|php|cs|fs|swift|dart|exs?|erl|hs|mli?|clj[sc]?|lua|p[lm]|r|jl|zig|nim|sol)$/i;
const TEST_PATH_PATTERN =
  /(?:^|[/._-])(?:[Tt]ests?|specs?|e2e)[/._-]|(?:^|\/)(?:testdata|testing|fixtures?)\/|[a-z\d](?:Tests?|Spec)[/.]/;
const DOCS_PATH_PATTERN =
  /\.(?:mdx?|rst|adoc|rdoc)$|(?:^|\/)docs?\/|(?:^|\/)(?:readme|change(?:s|log)|history|news)(?:\.txt)?$/i;
const CHANGELOG_PATH_PATTERN =
  /(?:^|\/)\.?(?:change(?:s|logs?|sets?)|history|news|release[-_]?notes)(?:\.(?:md|rst|txt|d))?(?:\/|$)/i;
const MANIFEST_PATH_PATTERN =
  /(?:^|\/)(?:package\.json|deno\.jsonc?|Cargo\.toml|go\.mod|pyproject\.toml|setup\.py|pom\.xml|build\.gradle(?:\.kts)?|composer\.json|mix\.exs|pubspec\.yaml|Package\.swift|[^/]+\.(?:gemspec|csproj|fsproj|cabal))$/;
const TEST_WORDS = new Set(["test", "spec"]);
/** File names that do not identify a module. Such a file is identified by the name of its directory. */
const GENERIC_FILE_NAMES = new Set(["", "index", "mod", "init", "main", "lib"]);

export function getDirectoryPath(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

export function getFileName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * Returns the file name of `path` for use in messages, prefixed with its directory name if it is generic, such as
 * `index.ts`.
 */
export function getDisplayName(path: string): string {
  const name = getFileName(path);
  return GENERIC_FILE_NAMES.has(getNameWords(name).join(""))
    ? joinRelativePath(getFileName(getDirectoryPath(path)), name)
    : name;
}

export function getExtension(path: string): string {
  const name = getFileName(path);
  return name.slice(name.lastIndexOf(".") + 1);
}

export function joinRelativePath(directory: string, name: string): string {
  return directory === "" ? name : `${directory}/${name}`;
}

export function isCodeFile(path: string): boolean {
  return SOURCE_PATH_PATTERN.test(path);
}

export function getFileKind(path: string): FileKind {
  if (isCodeFile(path)) return TEST_PATH_PATTERN.test(path) ? "test" : "source";
  if (DOCS_PATH_PATTERN.test(path)) return "docs";
  return TEST_PATH_PATTERN.test(path) ? "test" : "other";
}

export function isChangelog(path: string): boolean {
  return !isCodeFile(path) && CHANGELOG_PATH_PATTERN.test(path);
}

export function isManifest(path: string): boolean {
  return MANIFEST_PATH_PATTERN.test(path);
}

/** Splits `text` into lowercase words at punctuation, digits and case changes. */
export function splitWords(text: string): string[] {
  const words = text.match(/[\p{Lu}\p{Lt}]+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+/gu) ?? [];
  return words.map((word) => word.toLowerCase());
}

/** Returns the words of the file or directory `name`, excluding its extension, plural suffixes and `TEST_WORDS`. */
export function getNameWords(name: string): string[] {
  return splitWords(name.replace(/(?<=.)\..*/s, ""))
    .map((word) => (word.length > 2 && word.endsWith("s") ? word.slice(0, -1) : word))
    .filter((word) => !TEST_WORDS.has(word));
}

/**
 * Returns a key that is equal for a source file, its test and its header. For example, `JobQueue.kt`,
 * `test_job_queue.py` and `job-queue/index.ts` all yield `jobqueue`.
 */
export function getCanonicalName(path: string): string {
  const extractDigits = (name: string): string => name.replace(/\D/g, "");
  const name = getFileName(path);
  const canonicalName = getNameWords(name).join("") + extractDigits(name.replace(/(?<=.)\..*/s, ""));
  return GENERIC_FILE_NAMES.has(canonicalName) && path.includes("/")
    ? getCanonicalName(getDirectoryPath(path))
    : canonicalName;
}
