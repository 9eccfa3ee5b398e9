import { existsSync } from "node:fs";
import type { Command } from "commander";
import { RuleChecker } from "../../../engine/rule-checker.ts";
import type { Decision } from "../../../events.ts";
import { requireScope } from "../../../gate/evaluate.ts";
import { loadProject } from "../../../project/project.ts";
import { analyzeCall } from "../../../tool-calls/analyze-call.ts";
import type { CallEffects, Write } from "../../../tool-calls/types.ts";
import { toProjectPath } from "../../../tool-calls/workspace.ts";
import { printJson, printLine } from "../../output.ts";
import { expandPathToFiles } from "./check.ts";

const DECISIONS_BY_STRICTNESS: Decision[] = ["deny", "ask", "record"];

const quoteShellWord = (word: string): string => (/[\s'"\\]/.test(word) ? `'${word.replaceAll("'", "'\\''")}'` : word);

export function defineCommand(command: Command): void {
  command
    .argument("<path-or-command...>", "a path, or a command in quotes")
    .option("--command", "parse the argument as a command, even if it is one word")
    .option("--path", "parse the argument as a path, even if it contains a space")
    .option("--json", "print JSON")
    .allowUnknownOption()
    .action((words: string[], options: { command?: boolean; path?: boolean; json?: boolean }) => {
      const project = loadProject(process.cwd());
      const scope = requireScope(project);
      const [firstWord = ""] = words;
      if (firstWord.startsWith("-")) command.error(`error: unknown option '${firstWord}'`);
      // If the command was passed as several arguments, the shell has removed their quotes, so they are quoted again.
      const text = words.length === 1 || options.path ? words.join(" ") : words.map(quoteShellWord).join(" ");
      const isCommand = options.command ?? (!options.path && /[\s>|;]/.test(text) && !existsSync(text));
      const analyzeToolCall = (name: string, input: object): CallEffects =>
        analyzeCall({ id: "", cwd: process.cwd(), name, input }, scope.workspace);
      const getPathWrites = (path: string): Write[] => analyzeToolCall("Write", { file_path: path }).writes;
      const effects = isCommand
        ? analyzeToolCall("Bash", { command: text })
        : { commands: [], reads: [], writes: expandPathToFiles(text, scope).flatMap(getPathWrites), opaque: false };
      const scopeDecisions = scope.evaluateEffects(effects);
      const call = isCommand
        ? { name: "Bash", input: { command: text } }
        : { name: "Write", input: { file_path: text } };
      const violations = new RuleChecker(project.policy, scope.workspace)
        .findViolations({ id: "", cwd: process.cwd(), ...call }, effects)
        .map(({ rule, action }) => ({ id: rule.id, text: rule.text, decision: action }));
      const decisions = [...scopeDecisions, ...violations].map(({ decision }) => decision);
      const decision = DECISIONS_BY_STRICTNESS.find((level) => decisions.includes(level)) ?? "allow";

      const classifiedWrites = effects.writes.map(({ path, via }) => ({
        path,
        placement: scope.zones.classifyPath(path, via),
      }));
      const patterns = new Map(
        classifiedWrites.map(({ placement: classifiedPath }) => [classifiedPath?.path, classifiedPath?.pattern]),
      );
      const files = scopeDecisions.map(({ path, zone, decision, reason }) => {
        const pattern = patterns.get(path);
        const inclusionReason = scope.contract?.reasons?.[pattern ?? path];
        const defaultReason = pattern
          ? `It matches ${pattern}${inclusionReason ? `: ${inclusionReason}` : "."}`
          : "No contract sets a boundary.";
        return { path, zone, decision, pattern, reason: reason ?? defaultReason };
      });
      const scratch = classifiedWrites.flatMap(({ path, placement: classifiedPath }) =>
        classifiedPath ? [] : toProjectPath(path, scope.workspace),
      );
      if (options.json) return printJson({ decision, violations, files, scratch, opaque: effects.opaque });

      printLine(`Decision: ${decision}`);
      for (const { text } of violations) printLine(`  ${"breaks".padEnd(10)}"${text}"`);
      for (const file of files) printLine(`  ${file.zone.padEnd(10)}${file.path}\n${" ".repeat(12)}${file.reason}`);
      for (const path of scratch) printLine(`  ${"scratch".padEnd(10)}${path}`);
      if (effects.opaque)
        printLine("It may write files that cannot be determined statically. Changed files are detected after it runs.");
      else if (files.length + scratch.length === 0) printLine("It writes no file.");
    });
}
