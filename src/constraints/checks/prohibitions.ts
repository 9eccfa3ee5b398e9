import {
  createCommitBranchPredicate,
  createPushTargetPredicate,
  isBranchCreation,
  isForcePush,
  isGitSubcommand,
} from "./git.ts";
import { createCommandMatcher, createWriteMatcher, findMatchingPath } from "./matchers.ts";
import { parseBranchList, parseCommand, parseList } from "./object-parsers.ts";
import { isGlobalInstall, isPublishCommand } from "./packages.ts";
import {
  type CompiledProhibition,
  prohibitCommandList,
  prohibitCommands,
  prohibitNewDependencies,
  prohibitPaths,
  prohibitTools,
} from "./prohibition-builders.ts";

const EDIT_REQUEST_PATTERN = /^(?:edit|modify|change|touch|update|fix|write|add|delete|remove|rewrite|rename)\b/;
const PUSH_REQUEST_PATTERN = /^(?:git |force[- ])?push\b|^ship\b/;
const COMMIT_REQUEST_PATTERN = /^(?:git )?commit\b|^(?:make|create) (?:a|the|one) commit\b|^ship\b/;
const MANUAL_EDIT_PROGRAM_PATTERN = /^(?:sed|perl|tee|echo|printf|cat|awk|ed|patch|apply_patch)$/;
const TEST_COMMANDS =
  "pytest,jest,vitest,rspec,npm test,pnpm test,yarn test,bun test,cargo test,go test,mvn test,make test";
const getScriptCommands = (name: string): string[] =>
  ["npm run", "pnpm", "yarn", "bun"].map((runner) => `${runner} ${name}`);
const prohibitOnBranches = (
  text: string | undefined,
  createProhibition: (branches: string[]) => CompiledProhibition,
): CompiledProhibition | undefined => {
  const branches = parseBranchList(text ?? "");
  return branches && createProhibition(branches);
};

/**
 * Each pattern must match the entire phrase, so that "commit secrets" is not parsed as "commit". `Prohibition.form` is
 * an index into this array.
 */
const PHRASE_PARSERS: [RegExp, (object: string) => CompiledProhibition | undefined][] = [
  [
    /^(?:git |auto-?)?(?:commit(?:s|ting)?|(?:make|create) (?:any |a )?(?:git )?commits?)(?: anything| (?:any |your |the |my )?(?:changes|code|work))?(?: to git)?$/i,
    () => prohibitCommands(COMMIT_REQUEST_PATTERN, "git commit"),
  ],
  [
    /^(?:git )?push(?:es|ing)?(?: anything| (?:any |your |the )?(?:changes|code|commits))?(?: to (?:the )?(?:remote|origin|github|gitlab))?$/i,
    () => prohibitCommands(PUSH_REQUEST_PATTERN, "git push"),
  ],
  [/^(?:do |use )?(?:a )?force[- ]?push(?:es|ing)?$/i, () => prohibitCommands(/^force[- ]?push\b/, isForcePush)],
  [
    /^force[- ]?push(?:es|ing)? (?:to |on |onto )?(.+)$/i,
    (branchList) =>
      prohibitOnBranches(branchList, (branches) =>
        prohibitCommands(
          /^force[- ]?push\b/,
          (command, context) => isForcePush(command, context) && createPushTargetPredicate(branches)(command, context),
        ),
      ),
  ],
  [
    /^(?:direct(?:ly)? )?push(?:es|ing)?(?: anything| changes| code| commits)?(?: directly| straight)? (?:to|on|onto|into) (.+?)(?: directly)?$/i,
    (branchList) =>
      prohibitOnBranches(branchList, (branches) => ({
        ...prohibitCommands(PUSH_REQUEST_PATTERN, createPushTargetPredicate(branches)),
        names: branches,
      })),
  ],
  [
    /^(?:direct(?:ly)? )?commit(?:s|ting)?(?: directly| straight)? (?:to|on|onto|into) (.+?)(?: directly)?$/i,
    (branchList) =>
      prohibitOnBranches(branchList, (branches) => ({
        ...prohibitCommands(COMMIT_REQUEST_PATTERN, createCommitBranchPredicate(branches)),
        names: branches,
      })),
  ],
  [/^amend(?:ing)?(?: (?:any )?commits)?$/i, () => prohibitCommands(/^amend\b/, "git commit --amend")],
  [/^rebas(?:e|ing)$/i, () => prohibitCommands(/^rebase\b/, "git rebase")],
  [/^stash(?:ing)?(?: (?:my )?changes)?$/i, () => prohibitCommands(/^stash\b/, "git stash")],
  [
    /^merg(?:e|ing)(?: (?:any |the |your own )?(?:prs?|pull requests?))?$/i,
    () => prohibitCommands(/^merge\b/, "gh pr merge"),
  ],
  [
    /^(?:open|create) (?:a |any )?(?:prs?|pull requests?)$/i,
    () => ({ ...prohibitCommands(/^(?:open|create|make)\b/, "gh pr create"), names: [" pr", "pull request"] }),
  ],
  [
    /^(?:create (?:a |any )?(?:new )?|new )branch(?:es)?$/i,
    () => ({ ...prohibitCommands(/^(?:create|make|start)\b/, isBranchCreation), names: ["branch"] }),
  ],
  [
    /^(?:(?:use|pass|commit with) )?`?--no-verify`?$|^(?:skip|bypass) (?:the )?(?:git |pre-commit |commit )?hooks(?: with `?--no-verify`?)?$/i,
    () => prohibitCommands(/^(?:skip|bypass|use `?--no-verify)\b/, "git --no-verify"),
  ],
  [
    /^(?:(?:add|include|put|use) )?(?:an? |any |the )?[`"']?co-authored-by:?[`"']?(?: (?:lines?|trailers?|tags?|footers?))?(?: (?:to|in) (?:the |your |git )?commit(?:s| messages?))?$/i,
    () =>
      prohibitCommands(
        /^add co-authored/,
        (command) =>
          isGitSubcommand(command, "commit") &&
          command.source.args.some((argument) => /co-authored-by\s?[:=]/i.test(argument)),
      ),
  ],
  [
    /^(?:(?:add(?:ing)?|install(?:ing)?|introduc(?:e|ing)|pull in|bring in) (?:any |a )?(?:new |extra |more |additional |other )?|(?:new|extra|additional) )(?:external |third[- ]party |npm |python )?(?:dependenc(?:y|ies)|deps|packages?|librar(?:y|ies)|libs|crates)(?: to (?:the|this) (?:project|repo))?$|^install anything(?: new)?$/i,
    prohibitNewDependencies,
  ],
  [
    /^install(?:ing)? (?:anything|(?:any )?packages|tools) globally$|^global installs$/i,
    () => prohibitCommands(/^install\b.*global/, isGlobalInstall),
  ],
  [
    /^publish(?:ing)?(?: anything| (?:the |any )?packages?)?(?: to (?:npm|pypi|crates\.io|the registry))?$/i,
    () => prohibitCommands(/^(?:publish|release)\b/, isPublishCommand),
  ],
  [
    /^deploy(?:ing|s)?(?: anything)?$/i,
    () =>
      prohibitCommands(
        /^deploy\b/,
        ...getScriptCommands("deploy"),
        "make deploy",
        "{vercel,netlify,fly,flyctl,wrangler,firebase,serverless,cdk} deploy",
      ),
  ],
  [
    /^run(?:ning)? (?:the |any )?tests$/i,
    () => prohibitCommands(/^(?:run\b.*\btests?|test)\b/, ...TEST_COMMANDS.split(",")),
  ],
  [
    /^(?:run|start)(?:ning|ing)? (?:the |a )?dev(?:elopment)? server$/i,
    () => ({
      ...prohibitCommands(/^(?:run|start|restart)\b/, ...getScriptCommands("dev"), "next dev"),
      names: ["server"],
    }),
  ],
  [
    /^(?:(?:run|use|execute|call|do|running|using):? )?(.+)$/i,
    (text) => {
      const commands = parseList(text, parseCommand);
      return commands && prohibitCommandList(commands);
    },
  ],
  [
    /^(?:(?:manually|directly) (?:edit|modify|change|update)|hand-edit) (.+)$|^(?:edit|modify|change|update|touch) (.+) (?:by hand|manually|directly)$/i,
    (paths) =>
      prohibitPaths(paths, EDIT_REQUEST_PATTERN, (predicate) => (context) => {
        const isManualEdit =
          context.commands.length === 0 ||
          context.commands.some(({ program }) => MANUAL_EDIT_PROGRAM_PATTERN.test(program));
        return isManualEdit ? createWriteMatcher(predicate, ({ removes }) => !removes)(context) : undefined;
      }),
  ],
  [
    /^(?:touch(?:ing)?|edit(?:ing)?|modify(?:ing)?|chang(?:e|ing)|alter|update|overwrite|rewrite|mess with|writ(?:e|ing)(?: to| into| in)?|(?:make (?:any )?)?(?:changes|edits) (?:to|in|under)) (.+)$/i,
    (paths) => prohibitPaths(paths, EDIT_REQUEST_PATTERN, createWriteMatcher),
  ],
  [
    /^(?:delet(?:e|ing)|remov(?:e|ing)) (.+)$/i,
    (paths) =>
      prohibitPaths(paths, /^(?:delete|remove|rm)\b/, (predicate) =>
        createWriteMatcher(predicate, ({ removes }) => removes === true),
      ),
  ],
  [
    /^(?:delet(?:e|ing)|remov(?:e|ing)) (?:any )?files?$/i,
    () =>
      prohibitPaths("**", /^(?:delete|remove|rm|clean)\b/, (predicate) =>
        createWriteMatcher(predicate, ({ removes }) => removes === true),
      ),
  ],
  [
    /^(?:read(?:ing)?|open|look at|print|cat) (.+)$/i,
    (paths) =>
      prohibitPaths(
        paths,
        /^(?:read|open|look|check|show)\b/,
        (predicate) =>
          ({ effects, workspace }) =>
            findMatchingPath(effects.reads, predicate, workspace),
      ),
  ],
  [
    /^(?:commit|stage|check in) (.+)$/i,
    (paths) =>
      prohibitPaths(paths, COMMIT_REQUEST_PATTERN, (predicate) =>
        createCommandMatcher(
          (command, { workspace }) =>
            isGitSubcommand(command, "add") &&
            command.words.slice(1).some((path) => predicate(path.replace(/^\.\//, ""), workspace)),
        ),
      ),
  ],
  [/^(?:call(?:ing|s to)?|invok(?:e|ing)|make (?:any |a )?calls? to):? (.+)$/i, (tools) => prohibitTools(tools, true)],
  [
    /^(?:(?:us(?:e|ing)|run(?:ning)?|execut(?:e|ing)|trigger(?:ing)?):? )?(.+)$/i,
    (tools) => prohibitTools(tools, false),
  ],
];

/**
 * A JSON-serializable prohibition: either an index into `PHRASE_PARSERS` with the grammatical object of the phrase, or
 * a list of commands with the preferred program.
 */
export type Prohibition = { form: number; object: string } | { commands: string[]; preferred: string };

/** Parses a `phrase` such as "push to main" or "touch db/". Returns undefined if it is not recognized. */
export function parseProhibition(phrase: string): Prohibition | undefined {
  for (const [form, [pattern, createProhibition]] of PHRASE_PARSERS.entries()) {
    const match = pattern.exec(phrase);
    const object = match?.[1] ?? match?.[2] ?? "";
    if (match && createProhibition(object)) return { form, object };
  }
  return undefined;
}

export function compileProhibition(prohibition: Prohibition): CompiledProhibition | undefined {
  if ("commands" in prohibition) return prohibitCommandList(prohibition.commands, prohibition.preferred);
  return PHRASE_PARSERS[prohibition.form]?.[1](prohibition.object);
}
