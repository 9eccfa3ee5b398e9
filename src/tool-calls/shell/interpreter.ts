import { AnalysisLimitError } from "../effect-log.ts";
import type { FileSystemView } from "../file-system-view.ts";
import { concatOutputs, type LazyOutput, readOutputLines } from "../lazy-output.ts";
import { findProgramAnalyzer, getProgramName, isReadOnlyProgram } from "../programs/index.ts";
import { decodeSentinels, isStatic, UNKNOWN } from "../sentinels.ts";
import type { ShellRunner } from "../shell-runner.ts";
import { BUILTINS, type ShellState } from "./builtins.ts";
import { isIterationTerminator, selectBranches } from "./conditions.ts";
import {
  type Assignment,
  type Command,
  type For,
  forEachChild,
  getParsableLength,
  parse,
  type Redirection,
  type Select,
  type SyntaxNode,
  type While,
} from "./syntax.ts";
import { expandText, expandWord, joinWordParts, type WordContext } from "./words.ts";

const MAX_SCRIPT_LENGTH = 8 * 1024 * 1024;
const MAX_DEPTH = 100;
const MAX_ITERATION_COUNT = 2000;
const DETACHING_PROGRAM_PATTERN = /^(?:setsid|tmux|screen|at|batch|pm2|daemonize|systemd-run)$/;

/**
 * An abstract interpreter for shell scripts. It evaluates every branch, and evaluates a loop body once for each static
 * value.
 */
export class ShellInterpreter implements ShellRunner, WordContext, ShellState {
  previousView?: FileSystemView;
  directoryStack: FileSystemView[] = [];
  args: string[] = [UNKNOWN];
  variables = new Map<string, string[]>();
  loopVariable?: string;
  #functions = new Map<string, SyntaxNode>();
  #depth = 0;
  files: FileSystemView;

  constructor(files: FileSystemView) {
    this.files = files;
  }

  /** Returns a copy of this shell that uses `files`. Changes to the state of the copy do not affect this shell. */
  createSubshell(files: FileSystemView = this.files): ShellInterpreter {
    this.files.log.consumeSteps(1 + (this.variables.size >> 3));
    const shell = new ShellInterpreter(files);
    shell.args = this.args;
    shell.variables = new Map(this.variables);
    shell.loopVariable = this.loopVariable;
    shell.#functions = this.#functions;
    shell.#depth = this.#depth + 1;
    return shell;
  }

  analyzeScript(text: string, stdin?: LazyOutput, args?: string[]): LazyOutput {
    if (text.length > MAX_SCRIPT_LENGTH) throw new AnalysisLimitError();
    this.files.log.consumeSteps(text.length >> 10);
    if (args) this.args = args;
    const parsedLength = getParsableLength(text);
    if (parsedLength < text.length) this.files.markOpaque();
    return this.#evaluateNode(parse(text.slice(0, parsedLength)), stdin);
  }

  analyzeCommand([commandWord, ...args]: string[], stdin?: LazyOutput): LazyOutput {
    if (commandWord === undefined) return undefined;
    const { log } = this.files;
    log.consumeSteps(1 + (args.length >> 1));
    const body = this.#functions.get(commandWord);
    if (body) return this.#evaluateFunctionCall(commandWord, body, args, stdin);
    const program = getProgramName(commandWord);
    if (isStatic(program)) log.effects.commands.push({ program, args: args.map((arg) => decodeSentinels(arg, "…")) });
    if (DETACHING_PROGRAM_PATTERN.test(program)) log.effects.startsBackgroundJob = true;
    const analyzeBuiltin = BUILTINS.get(commandWord);
    if (analyzeBuiltin) return analyzeBuiltin(this, args, stdin) ?? undefined;
    return (
      findProgramAnalyzer(
        program,
        commandWord,
      )({ program, path: commandWord, args, stdin, files: this.files, shell: this }) ?? undefined
    );
  }

  getVariable(name: string): string[] | undefined {
    const { cwd, log } = this.files;
    if (name === "@" || name === "*") return this.args;
    if (/^[1-9]$/.test(name)) return [this.args[Number(name) - 1] ?? (this.args.includes(UNKNOWN) ? UNKNOWN : "")];
    const assignedValue = this.variables.get(name);
    if (assignedValue) return assignedValue;
    let value: string | undefined;
    if (name === "PWD") value = cwd;
    else if (name === "OLDPWD") value = this.previousView?.cwd;
    else if (name === "HOME" || name === "USERPROFILE") value = log.workspace.home;
    else if (/^(?:TMPDIR|TMP|TEMP)$/.test(name)) value = log.workspace.temporaryDirectories[0];
    else if (log.workspace.harnessConventions.projectDirectoryVariables.includes(name)) value = log.workspace.root;
    return value === undefined ? undefined : [value];
  }

  setVariable(name: string, value: string): void {
    this.variables.set(name, [value]);
  }

  evaluateSubstitution(node: SyntaxNode): LazyOutput {
    return this.#evaluateWithoutReads(() => this.createSubshell().#evaluateChildren(node, undefined));
  }

  /**
   * Calls `evaluateBody` and discards the reads that it records. Output captured in a variable or a file is not
   * returned to the model.
   */
  #evaluateWithoutReads(evaluateBody: () => LazyOutput): LazyOutput {
    const readCount = this.files.log.effects.reads.length;
    const output = evaluateBody();
    this.files.log.truncateReads(readCount);
    return output;
  }

  #evaluateNode(node: SyntaxNode, stdin: LazyOutput): LazyOutput {
    this.files.log.consumeSteps();
    if (++this.#depth > MAX_DEPTH) throw new AnalysisLimitError();
    const output = this.#dispatchNode(node, stdin);
    this.#depth--;
    return output;
  }

  #dispatchNode(node: SyntaxNode, stdin: LazyOutput): LazyOutput {
    const selectedBranches = selectBranches(node, this);
    if (selectedBranches) return concatOutputs(selectedBranches.map((branch) => this.#evaluateNode(branch, stdin)));
    switch (node.type) {
      case "Command":
        return this.#evaluateCommand(node, stdin);
      case "Statement":
        if (node.background) this.files.log.effects.startsBackgroundJob = true;
        return (node.background ? this.createSubshell() : this).#evaluateNode(node.command, stdin);
      case "Script":
        if (node.errors?.length) this.files.markOpaque();
        return this.#evaluateChildren(node, stdin);
      case "Pipeline":
        if (node.commands.length === 1 && node.commands[0]) return this.#evaluateNode(node.commands[0], stdin);
        return node.commands.reduce((input, command) => this.createSubshell().#evaluateNode(command, input), stdin);
      case "AndOr": {
        const outputs = node.commands.map((command) => this.#evaluateNode(command, stdin));
        // Omit the output of a command after `||`, because it executes only if the previous command fails.
        return concatOutputs(outputs.filter((_, index) => node.operators[index - 1] !== "||"));
      }
      case "Subshell":
      case "CommandExpansion":
      case "ProcessSubstitution":
      case "ArithmeticCommandExpansion":
        return this.createSubshell().#evaluateChildren(node, stdin);
      case "Redirected":
        return this.#evaluateWithRedirects(node.redirects, stdin, (input) => this.#evaluateNode(node.command, input));
      case "Function":
        this.#functions = new Map(this.#functions).set(node.name.value, node.body);
        this.files.log.consumeSteps(this.#functions.size >> 3);
        return undefined;
      case "For":
      case "Select":
        return this.#evaluateForLoop(node, stdin);
      case "While":
        return this.#evaluateWhileLoop(node, stdin);
      case "If": {
        this.#evaluateNode(node.clause, stdin);
        // Later commands use the state after the `then` branch. Each other branch is evaluated in a subshell.
        const otherBranches = [...node.elif, ...(node.else ? [node.else] : [])];
        for (const branch of otherBranches) this.createSubshell().#evaluateNode(branch, stdin);
        return this.#evaluateNode(node.then, stdin);
      }
      default:
        return this.#evaluateChildren(node, stdin);
    }
  }

  #evaluateChildren(node: SyntaxNode, stdin: LazyOutput): LazyOutput {
    const outputs: LazyOutput[] = [];
    forEachChild(node, (child) => {
      outputs.push(this.#evaluateNode(child, stdin));
    });
    return concatOutputs(outputs);
  }

  #evaluateCommand(node: Command, stdin: LazyOutput): LazyOutput {
    const words = node.name ? expandWord(node.name, this) : [];
    const skipSubstitutionOutput =
      words[0] !== undefined && !this.#functions.has(words[0]) && isReadOnlyProgram(words[0]);
    for (const arg of node.args) {
      if (arg.type === "Assignment") this.#evaluateAssignment(arg);
      else for (const word of expandWord(arg, this, skipSubstitutionOutput)) words.push(word);
    }
    const assignments = node.prefix.filter((item) => item.type === "Assignment");
    // A prefix assignment applies only to that command, so it is evaluated in a subshell.
    const shell =
      words.length > 0 && assignments.length > 0 && !BUILTINS.has(words[0] ?? "") ? this.createSubshell() : this;
    for (const assignment of assignments) shell.#evaluateAssignment(assignment);
    // A command with no words, as in `$(< file)`, outputs its standard input.
    return this.#evaluateWithRedirects(node.redirects, stdin, (input) =>
      words.length > 0 ? shell.analyzeCommand(words, input) : input,
    );
  }

  #evaluateAssignment({ name, value, append, index }: Assignment): void {
    const previousValues = this.variables.get(name) ?? [];
    if (value.type === "ArrayValue") {
      const elements = value.elements
        .flatMap((word) => expandWord(word, this))
        .flatMap((word) => this.files.expandGlob(word));
      this.files.log.consumeSteps((previousValues.length + elements.length) >> 3);
      this.variables.set(name, append ? [...previousValues, ...elements] : elements);
    } else {
      const text = expandText(value, this);
      this.files.log.consumeSteps((previousValues.length >> 3) + (text.length >> 10));
      this.variables.set(
        name,
        index ? [...previousValues, text] : [append ? (previousValues[0] ?? UNKNOWN) + text : text],
      );
    }
  }

  #evaluateWithRedirects(
    redirects: readonly Redirection[],
    stdin: LazyOutput,
    evaluateBody: (stdin: LazyOutput) => LazyOutput,
  ): LazyOutput {
    if (redirects.length === 0) return evaluateBody(stdin);
    const { files } = this;
    let input = stdin;
    let outputFile: { name: string; truncates: boolean } | undefined;
    for (const redirect of redirects) {
      if (redirect.type === "HereDoc") {
        const { body, operator } = redirect;
        const text = body.parts ? joinWordParts(body.parts, this) : body.text;
        input = () => (operator === "<<-" ? text.replace(/^\t+/gm, "") : text);
        continue;
      }
      const { target, operator, descriptor } = redirect;
      if (!target) continue;
      const firstPart = target.parts?.[0];
      if (operator === "<<<") {
        const text = expandText(target, this);
        input = () => `${text}\n`;
      } else if (operator === "<" && firstPart?.type === "ProcessSubstitution") {
        input = this.evaluateSubstitution(firstPart);
      } else {
        for (const name of expandWord(target, this)) {
          if (operator === "<") input = () => files.readText(name) ?? UNKNOWN;
          else if (operator !== "<&" && !(operator === ">&" && /^(?:\d+-?|-)$/.test(name))) {
            files.recordWrite(name);
            const isOutput = !descriptor || (descriptor.type === "FileDescriptor" && descriptor.value === 1);
            if (isOutput) outputFile = { name, truncates: !operator.endsWith(">>") };
          }
        }
      }
    }
    if (!outputFile) return evaluateBody(input);
    const output = this.#evaluateWithoutReads(() => evaluateBody(input));
    if (outputFile.truncates && output && !outputFile.name.startsWith("/dev/"))
      files.setPlannedEntry(outputFile.name, { kind: "file", readText: output });
    return () => "";
  }

  #evaluateForLoop({ name, wordlist, body }: For | Select, stdin: LazyOutput): LazyOutput {
    const words = wordlist?.flatMap((word) => expandWord(word, this)) ?? this.args;
    const outerLoopVariable = this.loopVariable;
    this.loopVariable = name.value;
    const output = this.#evaluateIterations(
      words.flatMap((word) => this.files.expandGlob(word)),
      (value) => {
        this.variables.set(name.value, [value]);
        const outputs: LazyOutput[] = [];
        for (const statement of body.commands) {
          outputs.push(this.#evaluateNode(statement, stdin));
          if (isIterationTerminator(statement, this)) break;
        }
        return concatOutputs(outputs);
      },
    );
    this.loopVariable = outerLoopVariable;
    return output;
  }

  #evaluateWhileLoop({ clause, body }: While, stdin: LazyOutput): LazyOutput {
    let hasReadCommand = false;
    const detectReadCommand = (node: SyntaxNode): void => {
      if (node.type === "Command") hasReadCommand ||= node.name?.value === "read";
      else forEachChild(node, detectReadCommand);
    };
    detectReadCommand(clause);
    return this.#evaluateIterations(hasReadCommand ? readOutputLines(stdin) : [UNKNOWN], (line) => {
      this.#evaluateNode(clause, () => line);
      return this.#evaluateNode(body, undefined);
    });
  }

  #evaluateIterations(values: string[], evaluateIteration: (value: string) => LazyOutput): LazyOutput {
    const limitedValues =
      values.length > MAX_ITERATION_COUNT ? [...values.slice(0, MAX_ITERATION_COUNT), UNKNOWN] : values;
    // If `values` is empty during analysis, it may be non-empty at run time, so evaluate one iteration with `UNKNOWN`.
    return concatOutputs((limitedValues.length > 0 ? limitedValues : [UNKNOWN]).map(evaluateIteration));
  }

  #evaluateFunctionCall(name: string, body: SyntaxNode, args: string[], stdin: LazyOutput): LazyOutput {
    const outerArgs = this.args;
    const outerFunctions = this.#functions;
    this.args = args.flatMap((arg) => this.files.expandGlob(arg));
    // Remove `name` while `body` is evaluated, so that it resolves to the program of the same name and recursion
    // terminates.
    this.#functions = new Map(outerFunctions);
    this.#functions.delete(name);
    this.files.log.consumeSteps(this.#functions.size >> 3);
    const output = this.#evaluateNode(body, stdin);
    this.args = outerArgs;
    this.#functions = outerFunctions;
    return output;
  }
}
