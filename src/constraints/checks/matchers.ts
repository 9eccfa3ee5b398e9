import type { Check, ToolCall } from "../../events.ts";
import { compileGlob, compilePatterns } from "../../tool-calls/path-patterns.ts";
import type { CallEffects, Write } from "../../tool-calls/types.ts";
import { toProjectPath, type Workspace } from "../../tool-calls/workspace.ts";
import { describeCommand, findSubcommandIndex, type Invocation, isSubcommand, parseInvocation } from "./invocation.ts";

/** Returns the result of `predicate` for the call that is being checked, or undefined if it threw an error. */
export type PredicateEvaluator = (predicate: NonNullable<Check["predicate"]>) => boolean | undefined;

/** In a workspace without a disk, a repeated call has the same `CallEffects` object. */
const invocationsByEffects = new WeakMap<CallEffects, Invocation[]>();

/** A tool call with its effects and commands, which are parsed once and shared by all checks. */
export class MatchContext {
  readonly call: ToolCall;
  readonly effects: CallEffects;
  readonly workspace: Workspace;
  /** Set by the SDK integration, which is the only one whose policy can contain a predicate. */
  readonly evaluatePredicate: PredicateEvaluator | undefined;
  #commands: Invocation[] | undefined;

  constructor(call: ToolCall, effects: CallEffects, workspace: Workspace, evaluatePredicate?: PredicateEvaluator) {
    this.call = call;
    this.effects = effects;
    this.workspace = workspace;
    this.evaluatePredicate = evaluatePredicate;
    if (effects.commands.length === 0) this.#commands = [];
  }

  get commands(): readonly Invocation[] {
    if (this.#commands) return this.#commands;
    const { effects, workspace } = this;
    this.#commands = invocationsByEffects.get(effects) ?? effects.commands.map(parseInvocation);
    if (!workspace.disk) invocationsByEffects.set(effects, this.#commands);
    return this.#commands;
  }
}

/** Returns the command, path or tool name that matched, or undefined if the call does not match. */
export type Matcher = (context: MatchContext) => string | undefined;
export type CommandPredicate = (command: Invocation, context: MatchContext) => boolean;

const WILDCARD_PATTERN = /[*?[{]/;

/** Compiles `glob` for text that is not a path, so `*` also matches slashes and line terminators. */
export function compileTextGlob(glob: string, ignoreCase = false): (text: string) => boolean {
  const normalizeText = (text: string): string =>
    `_${(ignoreCase ? text.toLowerCase() : text).replace(/[/\\\r\n\u2028\u2029]/g, "\x01")}`;
  if (!WILDCARD_PATTERN.test(glob))
    return (text) => (ignoreCase ? text.toLowerCase() === glob.toLowerCase() : text === glob);
  const regex = compileGlob(normalizeText(glob));
  // `regex` backtracks on long non-matching input, so a linear scan for the literal segments rejects such input first.
  const literalSegments = /[?[{]/.test(glob) ? [] : normalizeText(glob).split("*");
  return (text) => {
    const normalizedText = normalizeText(text);
    let fromIndex = 0;
    for (const segment of literalSegments) {
      const segmentIndex = normalizedText.indexOf(segment, fromIndex);
      if (segmentIndex < 0) return false;
      fromIndex = segmentIndex + segment.length;
    }
    return normalizedText.endsWith(literalSegments.at(-1) ?? "") && regex.test(normalizedText);
  };
}

/**
 * Compiles `globs` to a case-insensitive predicate. Text matches if it matches no negated (`!`) glob and, when there
 * are positive globs, at least one of them.
 */
export function compileTextGlobs(globs: readonly string[]): (text: string) => boolean {
  const includePredicates = globs.filter((glob) => !glob.startsWith("!")).map((glob) => compileTextGlob(glob, true));
  const excludePredicates = globs
    .filter((glob) => glob.startsWith("!"))
    .map((glob) => compileTextGlob(glob.slice(1), true));
  return (text) =>
    (includePredicates.length === 0 || includePredicates.some((predicate) => predicate(text))) &&
    !excludePredicates.some((predicate) => predicate(text));
}

/**
 * Compiles `pattern`, a program name followed by subcommands, flags and operands. A matching command may have
 * additional arguments, and its flags may be in any order.
 */
export function compileCommandPattern(pattern: string): CommandPredicate {
  const [program = "", ...args] = Array.from(
    pattern.matchAll(/"([^"]*)"|'([^']*)'|\S+/g),
    ([word, doubleQuoted, singleQuoted]) => doubleQuoted ?? singleQuoted ?? word,
  );
  const expected = parseInvocation({ program, args });
  const hasWildcard = WILDCARD_PATTERN.test(expected.program);
  const matchesProgram = compileTextGlob(expected.program);
  const flagPredicates = [...expected.flags].map((flag) => compileTextGlob(flag));
  const wordPredicates = expected.words.map((word) => compileTextGlob(word));
  const startsWithSubcommand =
    expected.ambiguousWordCount === 0 && isSubcommand(expected.program, expected.words[0] ?? "");
  return (command) => {
    if (hasWildcard ? !matchesProgram(command.program) : command.program !== expected.program) return false;
    // `--flag=value` in `pattern` must also match `--flag value` in the command, and vice versa.
    const flagVariants = flagPredicates.length === 0 ? [] : [...command.flags, ...joinFlagsWithValues(command)];
    if (!flagPredicates.every((matchesFlag) => flagVariants.some(matchesFlag))) return false;
    const operands = [...command.words, ...(expected.flags.size > 0 ? getInlineFlagValues(command) : [])];
    if (expected.program === "git" && expected.words[0] === "push")
      operands.push(...operands.map(getRefspecDestination));
    let fromIndex = 0;
    for (const [index, matchesWord] of wordPredicates.entries()) {
      const matchIndex =
        index === 0 && startsWithSubcommand
          ? findSubcommandIndex(command, matchesWord)
          : operands.findIndex((word, operandIndex) => operandIndex >= fromIndex && matchesWord(word));
      if (matchIndex < 0) return false;
      fromIndex = matchIndex + 1;
    }
    return true;
  };
}

function joinFlagsWithValues({ source: { args } }: Invocation): string[] {
  return args.flatMap((flag, index) =>
    /^--[\w-]+$/.test(flag) && args[index + 1] ? `${flag}=${args[index + 1]}` : [],
  );
}

function getInlineFlagValues({ source: { args } }: Invocation): string[] {
  return args.flatMap((flag) => /^--[\w-]+=(.*)$/.exec(flag)?.[1] ?? []);
}

/** Returns the name of the branch that `refspec` updates. */
export function getRefspecDestination(refspec: string): string {
  return refspec.slice(refspec.lastIndexOf(":") + 1).replace(/^\+?(?:refs\/heads\/)?/, "");
}

export function createCommandMatcher(...predicates: CommandPredicate[]): Matcher {
  return (context) => {
    const matchedCommand = context.commands.find((command) =>
      predicates.some((predicate) => predicate(command, context)),
    );
    return matchedCommand && describeCommand(matchedCommand);
  };
}

export type PathPredicate = (path: string, workspace: Workspace) => boolean;

export function compilePathGlobs(globs: readonly string[]): PathPredicate {
  const [matchesCaseSensitive, matchesCaseInsensitive] = [false, true].map((ignoreCase) =>
    compilePatterns(globs, { ignoreCase }),
  );
  return (path, { ignoreCase }) => (ignoreCase ? matchesCaseInsensitive : matchesCaseSensitive)?.(path) === true;
}

export function findMatchingPath(
  paths: readonly string[],
  predicate: PathPredicate,
  workspace: Workspace,
): string | undefined {
  return paths.map((path) => toProjectPath(path, workspace)).find((path) => predicate(path, workspace));
}

export function createWriteMatcher(
  predicate: PathPredicate,
  shouldIncludeWrite: (write: Write) => boolean = () => true,
): Matcher {
  return ({ effects, workspace }) => {
    if (effects.writes.length === 0) return undefined;
    const writes = effects.writes.filter((write) => write.kind !== "fileless" && shouldIncludeWrite(write));
    return findMatchingPath(
      writes.flatMap(({ path, via }) => (via ? [via, path] : path)),
      predicate,
      workspace,
    );
  };
}
