/** Builds the matcher and the request pattern of a prohibition on commands, paths or tools. */

import { isGitSubcommand } from "./git.ts";
import { findManifestAddition } from "./manifests.ts";
import {
  type CommandPredicate,
  compileCommandPattern,
  createCommandMatcher,
  type Matcher,
  type PathPredicate,
} from "./matchers.ts";
import { parseList, parsePathList } from "./object-parsers.ts";
import { getAlternativeManagers, isDependencyAddition, isProjectManagementCommand } from "./packages.ts";
import { createToolNameMatcher, createToolRequestPattern, parseToolName } from "./tool-names.ts";

export interface CompiledProhibition {
  matcher: Matcher;
  /** Matches the start of a clause in which the operator requests the prohibited action. */
  requestPattern: RegExp;
  /** If set, a request must also contain one of these strings, because `requestPattern` alone is too general. */
  names?: string[];
}

/**
 * Prohibits the commands that match any of `predicates`, except read-only invocations such as `--dry-run` and `--help`.
 */
export function prohibitCommands(
  requestPattern: RegExp,
  ...predicates: (CommandPredicate | string)[]
): CompiledProhibition {
  const compiled = predicates.map((predicate) =>
    typeof predicate === "string" ? compileCommandPattern(predicate) : predicate,
  );
  const isProhibitedCommand: CommandPredicate = (command, context) =>
    compiled.some((predicate) => predicate(command, context)) &&
    !["--dry-run", "--help", "--version", "--abort"].some((flag) => command.flags.has(flag)) &&
    !(isGitSubcommand(command, "stash") && /^(?:list|show)$/.test(command.words[1] ?? ""));
  return { matcher: createCommandMatcher(isProhibitedCommand), requestPattern };
}

/** Prohibits each of `commands`. `preferred` is the program that the rule recommends instead. */
export function prohibitCommandList(commands: string[], preferred?: string): CompiledProhibition {
  const predicates = commands.map((text): CommandPredicate => {
    const matchesCommand = compileCommandPattern(text);
    return getAlternativeManagers(text).length > 0
      ? (command, context) => matchesCommand(command, context) && isProjectManagementCommand(command, preferred)
      : matchesCommand;
  });
  const names = commands.map((text) => text.replace(/^git /, "").toLowerCase());
  return {
    ...prohibitCommands(/^(?:run|use|execute|try|do|git|commit|push|stash|rebase|reset)\b/, ...predicates),
    names,
  };
}

export function prohibitPaths(
  text: string,
  requestPattern: RegExp,
  createMatcher: (predicate: PathPredicate) => Matcher,
): CompiledProhibition | undefined {
  const paths = parsePathList(text);
  return paths && { matcher: createMatcher(paths.predicate), requestPattern, names: paths.names };
}

export function prohibitTools(text: string, isCalled: boolean): CompiledProhibition | undefined {
  const names = parseList(text, (item) => parseToolName(item, isCalled));
  return names && { matcher: createToolNameMatcher(names), requestPattern: createToolRequestPattern(names) };
}

export function prohibitNewDependencies(): CompiledProhibition {
  const { matcher, requestPattern } = prohibitCommands(
    /^(?:install\b|add\b(?=.*\b(?:dep|package|librar|crate)))/,
    isDependencyAddition,
  );
  return { matcher: (context) => matcher(context) ?? findManifestAddition(context), requestPattern };
}
