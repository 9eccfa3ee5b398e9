import { UNKNOWN } from "../sentinels.ts";
import type { ShellRunner } from "../shell-runner.ts";
import { getNameSet } from "./options.ts";
import type { Invocation } from "./program.ts";

/** Programs whose arguments are text, names or a command for another machine, and never a local command. */
const NON_WRAPPER_PROGRAMS = `echo printf print say espeak cowsay figlet banner logger notify-send wall mail help info man
  apropos whatis where which type tldr cheat howdoi explainshell complete grep egrep rg ag ack cg constraintguard llm
  ollama make gmake just task rake gradle gradlew mvn pytest jest vitest mocha apt apt-get apt-cache dpkg brew port
  apk dnf yum pacman snap winget choco scoop pip pip3 gem systemctl service ssh mosh vagrant multipass adb lxc incus
  docker podman nerdctl docker-compose kubectl oc helm minikube gcloud gsutil az heroku fly flyctl mc rclone hdfs hadoop
  s3cmd redis-cli psql mysql mariadb mongosh duckdb sqlcmd fzf gum rga osascript`;
/** Subcommands whose operands are names or text, as in `TOOL install git` and `TOOL explain git push`. */
const NON_EXECUTING_SUBCOMMANDS = `install reinstall uninstall add remove upgrade update use search find info show list
  help explain describe ask new create init config set get completion completions why note comment`;
/** Names of programs that are more often a subcommand or an operand of the outer program. */
const AMBIGUOUS_PROGRAMS = `install patch copy move del erase ren rename source . env exec command watch time sort split
  sync link read head tail less more view script format standard deno go`;
/** Programs that have no analyzer, but that a check or the guard's self-protection commonly matches. */
const CHECKED_PROGRAMS = `cg constraintguard make helm pip pip3 psql mysql mongosh redis-cli gcloud az pulumi prisma
  alembic ansible-playbook gradle mvn pytest jest vitest vercel flyctl heroku ssh docker-compose deno go`;
/** The words that directly precede the wrapped command. The next word is a program even if it is not recognized. */
const COMMAND_SEPARATORS = "-- proxy exec";
const SCRIPT_OPTIONS = "-c --command --cmd --run --exec";
/** Matches an option, a subcommand or a word in a program's name that indicates that a quoted argument is text. */
const TEXT_CONSUMER_PATTERN =
  /^-[a-z]*[bgkmpt]$|grep$|(?:^|[-_.])(?:message|msg|body|title|text|prompt|desc|description|comment|notes?|reason|subject|summary|name|label|query|search|pattern|filter|match|regexp?|include|exclude|allow|deny|expect|input|data|content|log|notify|commit|post|chat|ask|todo|issue|test|check|lint|parse)(?:$|[-_.])/;
/** Matches the function words, the verbs of a status message and the punctuation that no command has outside quotes. */
const PROSE_PATTERN =
  /\s(?:a|an|the|is|are|was|were|be|has|have|does|not|no|to|of|on|in|for|from|with|and|or|when|after|before|instead|should|must|can|will|fails|failed|done|now)(?:\s|$)|\w[,:]\s|\w[.?!]$/;
/** Matches the keywords, brackets and variable assignments that can precede the program of a command. */
const COMMAND_PREFIX_PATTERN = /^(?:\s+|[({!]|(?:if|then|else|do|while|until)\s|\w+=\S*)*/;
/** Bounds the search, because a wrapper has few arguments of its own. */
const MAX_WRAPPER_ARGUMENT_COUNT = 16;

/**
 * Analyzes the command in the arguments of the unrecognized program of `call`, as in `WRAPPER [OPTIONS] git push` and
 * `WRAPPER "git push"`. `isAnalyzedProgram` returns whether a word names a program that has an analyzer
 * and can have effects.
 */
export function analyzeWrappedCommand(call: Invocation, isAnalyzedProgram: (word: string) => boolean): void {
  const { program, args, shell, stdin, files } = call;
  if (program.includes(UNKNOWN) || getNameSet(NON_WRAPPER_PROGRAMS).has(program)) return;
  const isProgram = (word: string): boolean =>
    getNameSet(CHECKED_PROGRAMS).has(word) || (isAnalyzedProgram(word) && !getNameSet(AMBIGUOUS_PROGRAMS).has(word));

  const analyzeInSubshell = (analyze: (subshell: ShellRunner) => void): void => {
    const { writes } = files.log.effects;
    const writeCount = writes.length;
    analyze(shell.createSubshell());
    // In `TOOL rm NAME`, an operand that is not an existing file is probably a resource of that tool.
    for (const write of writes.slice(writeCount))
      if (write.removes && !files.getEntryKind(write.path, true)) write.kind ??= "remote";
  };

  for (const [index, word] of args.slice(0, MAX_WRAPPER_ARGUMENT_COUNT).entries()) {
    const previousWord = args[index - 1] ?? "";
    if (/\s/.test(word)) {
      const [, option = previousWord.startsWith("-") ? previousWord : "", text = word] =
        /^(--[\w-]+)=(.*)/s.exec(word) ?? [];
      const consumers = [
        program.startsWith("with-") ? "" : program,
        option,
        ...args
          .slice(0, index)
          .filter((arg, position) => /^[a-z][a-z-]*$/.test(arg) && !args[position - 1]?.startsWith("-")),
      ];
      const isScriptOption = getNameSet(SCRIPT_OPTIONS).has(option);
      if (!isScriptOption && consumers.some((consumer) => TEXT_CONSUMER_PATTERN.test(consumer))) continue;
      if (isShellScript(text, isProgram, isScriptOption))
        analyzeInSubshell((subshell) => subshell.analyzeScript(text, stdin));
      continue;
    }
    if (isProgram(word) || (getNameSet(COMMAND_SEPARATORS).has(previousWord) && /^[a-z][\w-]*$/.test(word))) {
      analyzeInSubshell((subshell) => subshell.analyzeCommand(args.slice(index), stdin));
      return;
    }
    // Unlike that of other programs, `tmux new` executes its operand.
    if (program === "tmux") continue;
    if (getNameSet(NON_WRAPPER_PROGRAMS).has(word) || getNameSet(NON_EXECUTING_SUBCOMMANDS).has(word)) return;
  }
}

/**
 * Returns true if `text` has a word for which `isProgram` is true. Unless `isScriptExpected` is true, that word must
 * start a command, and no part of `text` may be prose, as in "git push --force is disabled".
 */
function isShellScript(text: string, isProgram: (word: string) => boolean, isScriptExpected: boolean): boolean {
  const commands = text
    .replace(/'[^']*'|"[^"]*"/g, "''")
    .replace(/ #.*/g, "")
    .split(/[;&|\n]+/)
    .map((command) => command.replace(COMMAND_PREFIX_PATTERN, "").trimEnd());
  const isProse = (command: string): boolean =>
    !/^(?:echo|printf|for|case)\s/.test(command) && (/^[\p{Lu}#*`-]/u.test(command) || PROSE_PATTERN.test(command));
  if (isScriptExpected) return commands.some((command) => command.split(/\s/).some(isProgram));
  return !commands.some(isProse) && commands.some((command) => isProgram(command.split(/\s/, 1)[0] ?? ""));
}
