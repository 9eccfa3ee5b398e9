/** Parses the object of a prohibited action: a list of paths, branches or commands. */
import { getPathWithin } from "../../tool-calls/workspace.ts";
import { compilePathGlobs, type PathPredicate } from "./matchers.ts";

/** Matches the program names that are recognized without backticks. */
const PROGRAM_PATTERN =
  /^(?:git|gh|npm|npx|pnpm|yarn|bun|deno|pip3?|uv|poetry|pipenv|conda|cargo|docker|docker-compose|kubectl|helm|terraform|sudo|rm|curl|wget|ssh|brew|apt|apt-get|grep|sed|awk|pkill|killall|jest|vitest|pytest|mvn|gradle)$/;
const SUBCOMMAND_PATTERN =
  /^(?:-\S*|\.|install|add|run|build|dev|test|start|publish|update|upgrade|push|pull|commit|reset|rebase|merge|stash|checkout|restore|clean|tag|apply|destroy|delete|compose|up|down|system|prune|pr|create|audit|fix)$/;
const FILE_CATEGORY_GLOBS: [RegExp, string[]][] = [
  [/^lock ?files?$/, ["package-lock.json", "pnpm-lock.yaml", "*.lock", "bun.lockb", "go.sum"]],
  [
    /^(?:tests|test files)$/,
    ["test/", "tests/", "**/test/", "**/tests/", "__tests__", "*.test.*", "*.spec.*", "*_test.*", "test_*.py"],
  ],
  [/^(?:migrations|migration files)$/, ["migrations", "db/migrate/"]],
  [/^readme(?: file)?$/, ["README*"]],
  [/^changelog(?: file)?$/, ["CHANGELOG*"]],
  [/^(?:ci|github) (?:config|configuration|workflows?)$/, [".github/workflows/", ".gitlab-ci.yml", ".circleci/"]],
  [/^\.?env files$/, [".env", ".env.*", "!.env.example", "!.env.sample"]],
];

function splitList(text: string): string[] {
  return text.split(/, (?:(?:or|and|nor) )?| (?:or|and|nor) /i);
}

/**
 * Parses each list item in `text` with `parseItem`. Returns undefined if any item fails to parse, because a partially
 * parsed list may have a different meaning.
 */
export function parseList<Item>(text: string, parseItem: (item: string) => Item | undefined): Item[] | undefined {
  const items = splitList(text).map(parseItem);
  return items.includes(undefined) ? undefined : (items as Item[]);
}

function parseGlobs(item: string): string[] | undefined {
  const nounPhrase = item.replace(
    /^(?:(?:anything|any files?|(?:the )?(?:files|code|contents)) (?:in|under|inside|within|of) )?(?:the |my |our |any )?/i,
    "",
  );
  const category = FILE_CATEGORY_GLOBS.find(([pattern]) => pattern.test(nounPhrase.toLowerCase()));
  if (category) return category[1];
  const [, path, noun] = /^[`"']?([^\s`"']+)[`"']?(?: (folder|directory|dir|files?))?$/i.exec(nounPhrase) ?? [];
  if (!path || /^(?:this|that|these|other|new|same|current|existing|generated|root)$|:\/\/|[(<$]|^~/i.test(path))
    return undefined;
  const isDirectory = noun !== undefined && !/^file/i.test(noun);
  if (/^\.\w+$/.test(path) && noun === "files") return [`*${path}`];
  if (!isDirectory && !/[/*]|^\.\w|\.[a-z]\w{0,5}$|^(?:node_modules|Makefile|Dockerfile|LICENSE)$/.test(path))
    return undefined;
  // The trailing slash is removed so that a bare directory name matches at any depth.
  return [path.replace(/^([\w.-]+)\/$/, "$1")];
}

export function parsePathList(text: string): { predicate: PathPredicate; names: string[] } | undefined {
  const [, outside] = /^(?:anything |any files? |files |code )?outside(?: of)? (.+)$/i.exec(text) ?? [];
  const globs = parseList(outside ?? text, parseGlobs)?.flat();
  if (!globs) return undefined;
  const matchesGlobs = compilePathGlobs(globs);
  // A rule does not apply to paths outside `workspace.root`, such as temporary files and other checkouts.
  const isInProject: PathPredicate = (path, workspace) =>
    !/^(?:[a-z]:)?\//i.test(path) || getPathWithin(path, workspace.root, workspace) !== undefined;
  const hasAbsoluteGlob = globs.some((glob) => glob.startsWith("/"));
  return {
    predicate: outside
      ? (path, workspace) => isInProject(path, workspace) && !matchesGlobs(path, workspace)
      : (path, workspace) => (hasAbsoluteGlob || isInProject(path, workspace)) && matchesGlobs(path, workspace),
    names: globs.map((glob) => glob.replace(/\*|\/$/g, "").toLowerCase()).filter((name) => name.length > 1),
  };
}

export function parseBranchList(text: string): string[] | undefined {
  return parseList(text.replace(/\bmain\/master\b/i, "main or master"), (item) => {
    const [, quoted, name, noun] = /^(?:the )?(`)?(?:origin[/ ])?([\w./-]+)`?( branch(?:es)?)?$/i.exec(item) ?? [];
    const isBranch =
      quoted || noun || /^(?:main|master|develop|dev|trunk|production|prod|staging|release)$/i.test(name ?? "");
    return isBranch ? name : undefined;
  });
}

export function parseCommand(item: string): string | undefined {
  const [, quoted] = /^(?:the )?`([^`|&;<>$]+)`(?: command)?$/i.exec(item) ?? [];
  const [program = "", ...args] = (quoted ?? item).split(" ");
  if (!quoted)
    return PROGRAM_PATTERN.test(program.toLowerCase()) && args.every((word) => SUBCOMMAND_PATTERN.test(word))
      ? [program.toLowerCase(), ...args].join(" ")
      : undefined;
  // Backticks also enclose types and keywords, as in "never use `any`", which are not commands.
  return PROGRAM_PATTERN.test(program) || (args.length > 0 && /^[a-z.][\w./-]*$/.test(program)) ? quoted : undefined;
}
