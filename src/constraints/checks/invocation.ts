import { getBaseName } from "../../tool-calls/workspace.ts";
import { maskPrefix } from "../../util/secrets.ts";

export interface Command {
  program: string;
  args: string[];
}

/** A command in normalized form, so that `git -C app push -f` and `git push --force` match the same pattern. */
export interface Invocation {
  program: string;
  /** The subcommands and operands, in argument order. */
  words: string[];
  /** The number of leading `words` that follow a flag and may therefore be flag values instead of the subcommand. */
  ambiguousWordCount: number;
  /** The normalized flags. A flag with a value is stored both as `--flag` and as `--flag=value`. */
  flags: Set<string>;
  source: Command;
}

/** The flags that consume the next argument as their value, keyed by program or by program and subcommand. */
const VALUE_FLAGS: Record<string, string> = {
  git: "-C --git-dir --work-tree --message --file --author --grep --push-option --repo",
  "git commit": "-m -F",
  "git tag": "-m",
  "git merge": "-m",
  "git stash": "-m",
  "git push": "-o",
  gh: "-R --repo -t --title -b --body",
  npm: "--prefix -w --workspace --registry --loglevel --omit --include --cache --tag",
  pnpm: "-C --dir -F --filter --registry --reporter --store-dir",
  yarn: "--cwd --registry --network-timeout",
  bun: "--cwd -F --filter",
  pip: "-r --requirement -c --constraint -e --editable -i --index-url --extra-index-url -t --target --python",
  uv: "-r --requirement -c --constraint -e --editable --index-url --directory --project --python -p --group",
  kubectl: "-n --namespace --context --kubeconfig",
  docker: "-H --context",
  make: "-C -f",
};

/** Maps short flags and subcommand aliases to their canonical forms. */
const SYNONYMS: Record<string, Record<string, string>> = {
  "git push": { "-f": "--force", "-d": "--delete", "-n": "--dry-run", "-u": "--set-upstream" },
  "git commit": { "-n": "--no-verify", "-a": "--all", "-m": "--message" },
  "git add": { "-A": "--all", "-f": "--force", "-n": "--dry-run" },
  "git clean": { "-f": "--force", "-n": "--dry-run" },
  "git checkout": { "-f": "--force" },
  "git rebase": { "-i": "--interactive" },
  rm: { "-r": "--recursive", "-R": "--recursive", "-f": "--force" },
  npm: { i: "install", add: "install", t: "test", "run-script": "run", "-g": "--global", "-D": "--save-dev" },
  pnpm: { i: "install", "-g": "--global", "-D": "--save-dev" },
  bun: { i: "install", "-g": "--global" },
};

/** Matches programs whose long options have a single dash and must not be split into one-letter flags. */
const SINGLE_DASH_PROGRAM_PATTERN =
  /^(?:find|go|java|javac|terraform|tofu|ffmpeg|xcodebuild|openssl|gcc|clang|pwsh|powershell)$/;
/** Matches programs that take only operands and have no subcommands. */
const NO_SUBCOMMAND_PROGRAM_PATTERN =
  /^(?:rm|rmdir|cp|mv|cat|chmod|chown|curl|wget|ssh|scp|rsync|kill|pkill|psql|mysql|sqlite3|make)$/;

const valueFlagsByScope = new Map(
  Object.entries(VALUE_FLAGS).map(([scope, flags]) => [scope, new Set(flags.split(" "))]),
);
const synonymsByScope = new Map(
  Object.entries(SYNONYMS).map(([scope, pairs]) => [scope, new Map(Object.entries(pairs))]),
);

export function parseInvocation(source: Command): Invocation {
  let { args } = source;
  let program = getBaseName(source.program).replace(/\.(?:exe|cmd)$|(?<=^pip|^python)[23](?:\.\d+)?$/i, "");
  if (program === "python" && args[0] === "-m" && args[1]) [program, args] = [args[1], args.slice(2)];

  const invocation: Invocation = { program, words: [], ambiguousWordCount: 0, flags: new Set(), source };
  const { words, flags } = invocation;
  let scope = program;
  const normalizeWord = (word: string): string =>
    (synonymsByScope.get(scope) ?? synonymsByScope.get(program))?.get(word) ?? word;
  const isValueFlag = (flag: string): boolean =>
    (scope === "git" && flag === "-c") || [scope, program].some((key) => valueFlagsByScope.get(key)?.has(flag));

  let operandsOnly = false;
  let afterFlag = false;
  for (let index = 0; index < args.length; index++) {
    const argument = args[index] as string;
    if (operandsOnly || !/^-./.test(argument)) {
      if (afterFlag && words.length === invocation.ambiguousWordCount && program !== "git")
        invocation.ambiguousWordCount++;
      words.push(words.length === 0 ? normalizeWord(argument) : argument);
      if (words.length === 1) scope = `${program} ${words[0]}`;
      afterFlag = false;
    } else if (argument === "--") operandsOnly = true;
    else {
      const [name = "", inlineValue] = argument.includes("=") ? argument.split(/=(.*)/s) : [argument];
      const isFlagCluster = /^-[a-z]{2,8}$/i.test(name) && !SINGLE_DASH_PROGRAM_PATTERN.test(program);
      const flagNames = isFlagCluster ? [...name.slice(1)].map((letter) => `-${letter}`) : [name];
      for (const flag of flagNames) flags.add(normalizeWord(flag));
      const lastFlag = flagNames.at(-1) as string;
      const value = inlineValue ?? (isValueFlag(lastFlag) ? args[++index] : undefined);
      if (value !== undefined) flags.add(`${normalizeWord(lastFlag)}=${value}`);
      afterFlag = value === undefined;
    }
  }
  if (program === "git" && words[0] === "push" && words.some((word) => word.startsWith("+"))) flags.add("--force");
  // `npm run test` is normalized to `npm test`, and `pnpm run build` to `pnpm build`.
  if (words[0] === "run" && words.length > 1) {
    if (/^(?:pnpm|yarn|bun)$/.test(program) || (program === "npm" && /^(?:test|start)$/.test(words[1] as string)))
      words.shift();
  }
  return invocation;
}

/** Returns the index in `words` of the subcommand that satisfies `predicate`, or -1 if there is none. */
export function findSubcommandIndex(
  { words, ambiguousWordCount }: Invocation,
  predicate: (word: string) => boolean,
): number {
  return words.slice(0, ambiguousWordCount + 1).findIndex(predicate);
}

export function isSubcommand(program: string, word: string): boolean {
  return /^[a-z][\w:-]*$/.test(word) && !NO_SUBCOMMAND_PROGRAM_PATTERN.test(program);
}

const MAX_DESCRIPTION_LENGTH = 200;

export function describeCommand({ source }: Invocation): string {
  const line = [source.program, ...source.args].join(" ");
  const isTooLong = line.length > MAX_DESCRIPTION_LENGTH;
  return (isTooLong ? `${maskPrefix(line).slice(0, MAX_DESCRIPTION_LENGTH)}…` : line).replace(/\s+/g, " ");
}
