import { findSubcommandIndex, type Invocation } from "./invocation.ts";
import { areDeclaredPackages } from "./manifests.ts";
import type { CommandPredicate } from "./matchers.ts";

/** Maps each package manager to the subcommand that precedes the names of the packages to add. */
const ADD_SUBCOMMAND_PATTERNS = new Map(
  Object.entries({
    npm: /^install$/,
    pnpm: /^(?:add|install)$/,
    yarn: /^(?:workspace \S+ )?add$/,
    bun: /^(?:add|install)$/,
    deno: /^add$/,
    pip: /^install$/,
    uv: /^(?:add|pip install)$/,
    poetry: /^add$/,
    pdm: /^add$/,
    pipenv: /^install$/,
    conda: /^install$/,
    cargo: /^add$/,
    go: /^get$/,
    bundle: /^add$/,
    composer: /^require$/,
    dotnet: /^add (?:\S+ )?package$/,
    flutter: /^pub add$/,
    dart: /^pub add$/,
  }),
);

/** Returns true if the command adds a dependency. Lockfile installs, reinstalls, upgrades and global installs are excluded. */
export const isDependencyAddition: CommandPredicate = ({ program, words, flags }, context) => {
  const subcommandPattern = ADD_SUBCOMMAND_PATTERNS.get(program);
  if (!subcommandPattern || ["--global", "--upgrade", "-U", "-u"].some((flag) => flags.has(flag))) return false;
  const firstPackageIndex = [1, 2, 3].find((count) => subcommandPattern.test(words.slice(0, count).join(" ")));
  if (firstPackageIndex === undefined) return false;
  const specifiers = words.slice(firstPackageIndex).filter((name) => !/^\.(?:$|[/[])/.test(name));
  return specifiers.length > 0 && !areDeclaredPackages(program, specifiers, context);
};

export const isGlobalInstall: CommandPredicate = ({ program, words, flags }) =>
  /^(?:npm|pnpm|bun|yarn)$/.test(program) &&
  ((flags.has("--global") && /^(?:add|install)$/.test(words[0] ?? "")) || words.slice(0, 2).join(" ") === "global add");

export const isPublishCommand: CommandPredicate = (command) =>
  /^(?:npm|pnpm|yarn|bun|cargo|poetry|uv|lerna|changeset)$/.test(command.program)
    ? findSubcommandIndex(command, (word) => word === "publish") >= 0
    : /^(?:twine upload|gem push)$/.test(`${command.program} ${command.words[0]}`);

const PACKAGE_MANAGER_GROUPS = [
  ["npm", "pnpm", "yarn", "bun"],
  ["uv", "poetry", "pdm", "pipenv", "pip"],
];

/** Returns the other package managers of the same ecosystem as `manager`. */
export function getAlternativeManagers(manager: string): string[] {
  return PACKAGE_MANAGER_GROUPS.find((group) => group.includes(manager))?.filter((other) => other !== manager) ?? [];
}

/**
 * Returns false for a read-only query or for a command that installs `preferred`, and true for any other invocation.
 */
export function isProjectManagementCommand({ words, flags }: Invocation, preferred: string | undefined): boolean {
  const isQuery = /^(?:view|info|show|search|ls|list|freeze|config|whoami|help|outdated)$/.test(words[0] ?? "");
  return !isQuery && !flags.has("-v") && !words.some((word) => word.split("@")[0] === preferred);
}
