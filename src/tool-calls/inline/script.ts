import { AnalysisLimitError } from "../effect-log.ts";
import { UNKNOWN } from "../sentinels.ts";
import type { ShellRunner } from "../shell-runner.ts";
import { type Binding, getBoundValues, parseBinding } from "./bindings.ts";
import { FUNCTION_ANALYZERS, hasWritingFunctionName, PATH_METHOD_ANALYZERS } from "./calls.ts";
import { type Language, type Token, tokenizeCode } from "./tokens.ts";
import {
  type AbstractValue,
  combineValues,
  type DeferredEffect,
  type FunctionCall,
  getDictionaryEntries,
  getToolInputs,
  joinPaths,
  UNKNOWN_VALUE,
} from "./values.ts";

type ToolCaller = (name: string, input: unknown) => void;

const CLOSING_BRACKETS: Record<string, string> = { "(": ")", "[": "]", "{": "}" };
const KEYWORD_PATTERN = /^(?:await|new|my|const|let|var|return|async|with|if|else|do|not|or|and)$/;
const MAX_CODE_LENGTH = 4 * 1024 * 1024;
const MAX_NESTING_DEPTH = 200;
const MAX_COMPREHENSION_TOKEN_COUNT = 64;

/**
 * Records the paths that `code` passes to file-writing functions. The analysis propagates strings through variables,
 * path joins, loops over lists and user-defined functions, and evaluates every branch. `callTool` is invoked for each
 * `tools.name(…)` call, and `args` are the command-line arguments of the script.
 */
export function analyzeInlineScript(
  code: string,
  language: Language,
  shell: ShellRunner,
  callTool?: ToolCaller,
  args: string[] = [],
): void {
  if (!callTool && !hasWritingFunctionName(code)) return;
  if (code.length > MAX_CODE_LENGTH) throw new AnalysisLimitError();
  const tokens = tokenizeCode(code, language);
  shell.files.log.consumeSteps((tokens.length >> 4) + (code.length >> 10));
  new ScriptInterpreter(tokens, language, shell, args, callTool).evaluateGroup("");
}

class ScriptInterpreter {
  #tokenIndex = 0;
  #nestingDepth = 0;
  readonly #variables = new Map<string, AbstractValue>();
  /** Maps the name of each user-defined function to the deferred effects of each of its parameters. */
  readonly #functions = new Map<string, DeferredEffect[][]>();
  readonly #tokens: Token[];
  readonly #language: Language;
  readonly #shell: ShellRunner;
  readonly #scriptArgs: string[];
  readonly #callTool: ToolCaller | undefined;

  constructor(tokens: Token[], language: Language, shell: ShellRunner, scriptArgs: string[], callTool?: ToolCaller) {
    this.#tokens = tokens;
    this.#language = language;
    this.#shell = shell;
    this.#scriptArgs = scriptArgs;
    this.#callTool = callTool;
  }

  /** Evaluates tokens up to `closingDelimiter` and returns the comma-separated positional and named items. */
  evaluateGroup(closingDelimiter: string, isCall = false): Pick<FunctionCall, "args" | "namedArgs"> {
    if (++this.#nestingDepth > MAX_NESTING_DEPTH) throw new AnalysisLimitError();
    if (closingDelimiter && this.#language === "python") this.#bindComprehension();
    const args: AbstractValue[] = [];
    const namedArgs = new Map<string, AbstractValue>();
    let itemValues: AbstractValue[] = [];
    const flushItem = (): void => {
      if (itemValues.length > 0) args.push(itemValues.length === 1 && itemValues[0] ? itemValues[0] : UNKNOWN_VALUE);
      itemValues = [];
    };
    while (
      this.#tokenIndex < this.#tokens.length &&
      !this.#consumePunctuation(closingDelimiter) &&
      !(closingDelimiter === ";" && this.#matchesPunctuation("\n"))
    ) {
      const token = this.#tokens[this.#tokenIndex] as Token;
      if (this.#consumePunctuation(",")) flushItem();
      else if (this.#consumePunctuation("\n") || this.#consumePunctuation(";") || this.#evaluateStatement(isCall))
        continue;
      else if (
        token.kind !== "punctuation" &&
        itemValues.length === 0 &&
        (this.#matchesPunctuation(":", 1) || (isCall && this.#matchesPunctuation("=", 1))) &&
        closingDelimiter
      ) {
        this.#tokenIndex += 2;
        namedArgs.set(token.value, this.#evaluateExpression());
      } else {
        const value = this.#evaluateExpression();
        if (closingDelimiter === "}" && token.kind === "identifier" && itemValues.length === 0)
          namedArgs.set(token.value, value);
        itemValues.push(value);
      }
    }
    flushItem();
    this.#nestingDepth--;
    return { args, namedArgs };
  }

  /**
   * Evaluates the `for` clause of a comprehension first, because `[os.remove(name) for name in names]` uses `name`
   * before binding it.
   */
  #bindComprehension(): void {
    const startIndex = this.#tokenIndex;
    for (
      let tokenIndex = startIndex, depth = 0;
      tokenIndex < startIndex + MAX_COMPREHENSION_TOKEN_COUNT && depth >= 0;
      tokenIndex++
    ) {
      const { kind, value } = this.#tokens[tokenIndex] ?? { kind: "punctuation", value: ")" };
      if (kind === "punctuation") depth += value in CLOSING_BRACKETS ? 1 : ")]}".includes(value) ? -1 : 0;
      else if (kind === "identifier" && value === "for" && depth === 0) {
        this.#shell.files.log.consumeSteps(MAX_COMPREHENSION_TOKEN_COUNT);
        this.#tokenIndex = tokenIndex;
        this.#evaluateStatement(false);
        this.#tokenIndex = startIndex;
        return;
      }
    }
  }

  /**
   * Consumes a keyword, function definition, assignment or loop header at `#tokenIndex`. Returns false if there is
   * none.
   */
  #evaluateStatement(isCall: boolean): boolean {
    const [first, second, third] = this.#tokens.slice(this.#tokenIndex, this.#tokenIndex + 3);
    if (first?.kind !== "identifier") return false;
    if (KEYWORD_PATTERN.test(first.value)) this.#tokenIndex++;
    else if (/^(?:def|function)$/.test(first.value) && second?.kind === "identifier" && third?.value === "(") {
      this.#tokenIndex += 3;
      this.#defineFunction(second.value);
    } else {
      const binding = isCall && first.value !== "for" ? undefined : parseBinding(this.#tokens, this.#tokenIndex);
      if (!binding) return false;
      this.#tokenIndex = binding.valueIndex;
      if (this.#consumeArrowFunctionStart()) this.#defineFunction(first.value);
      else this.#bindVariables(binding, this.#evaluateExpression());
    }
    return true;
  }

  #bindVariables(binding: Binding, value: AbstractValue): void {
    this.#shell.files.log.consumeSteps((value.items?.length ?? value.fields?.size ?? 0) >> 2);
    const values = getBoundValues(binding, value);
    for (const [index, name] of binding.names.entries()) this.#variables.set(name, values[index] ?? UNKNOWN_VALUE);
  }

  #consumeArrowFunctionStart(): boolean {
    const lookaheadTokens = this.#tokens.slice(this.#tokenIndex, this.#tokenIndex + 20);
    const closingIndex = lookaheadTokens.findIndex((token) => token.value === ")");
    return lookaheadTokens[closingIndex + 1]?.value === "=>" && this.#consumePunctuation("(");
  }

  #defineFunction(name: string): void {
    const parameters: DeferredEffect[][] = [];
    for (let isParameterStart = true; this.#tokenIndex < this.#tokens.length && !this.#consumePunctuation(")");) {
      const { kind, value } = this.#tokens[this.#tokenIndex++] as Token;
      if (isParameterStart && kind === "identifier") {
        const deferredEffects: DeferredEffect[] = [];
        parameters.push(deferredEffects);
        this.#variables.set(value, { texts: [UNKNOWN], deferredEffects });
      }
      isParameterStart = value === ",";
    }
    this.#functions.set(name, parameters);
  }

  #evaluateExpression(): AbstractValue {
    let value = this.#evaluateOperand();
    for (;;) {
      if (this.#consumePunctuation("+") || (/^p(?:erl|hp)$/.test(this.#language) && this.#consumePunctuation("."))) {
        value = combineValues(value, this.#evaluateOperand(), (left, right) => left + right);
      } else if (this.#consumePunctuation("/")) value = combineValues(value, this.#evaluateOperand(), joinPaths);
      else if (this.#consumePunctuation("%")) {
        this.#evaluateOperand();
        value = this.#interpolateVariables(value, /(%[\d.]*[a-z])/g);
      } else return value;
      this.#shell.files.log.consumeSteps(
        value.texts.reduce((sum, text) => sum + (text.length >> 10), value.texts.length >> 3),
      );
    }
  }

  #evaluateOperand(): AbstractValue {
    while (
      this.#tokens[this.#tokenIndex]?.kind === "identifier" &&
      /^(?:await|new)$/.test(this.#tokens[this.#tokenIndex]?.value ?? "")
    )
      this.#tokenIndex++;
    let value = this.#evaluatePrimary();
    for (;;) {
      const member = this.#tokens[this.#tokenIndex + 1];
      const isMemberAccess =
        this.#matchesPunctuation("::") ||
        this.#matchesPunctuation("->") ||
        (this.#matchesPunctuation(".") && !/^p(?:erl|hp)$/.test(this.#language));
      if (isMemberAccess && member?.kind === "identifier") {
        this.#tokenIndex += 2;
        value = this.#evaluateMemberAccess(value, member.value);
      } else if (this.#consumePunctuation("(")) value = this.#evaluateCall(value.name ?? "", ")");
      else if (this.#consumePunctuation("["))
        value = this.#evaluateIndexAccess(value, this.#tokens[this.#tokenIndex]?.value ?? "");
      else if (this.#isCallWithoutParentheses(value)) return this.#evaluateCall(value.name ?? "", ";");
      else return value;
    }
  }

  #evaluatePrimary(): AbstractValue {
    const token = this.#tokens[this.#tokenIndex];
    if (!token || (token.kind === "punctuation" && /^[,;\n]$/.test(token.value))) return UNKNOWN_VALUE;
    this.#tokenIndex++;
    if (token.kind === "string")
      return token.placeholderPattern
        ? this.#interpolateVariables({ texts: [token.value] }, token.placeholderPattern)
        : { texts: [token.value] };
    if (token.kind === "identifier") {
      if (token.value === "__dirname") return { texts: [this.#shell.files.cwd] };
      const boundValue = this.#variables.get(token.value);
      return boundValue
        ? { ...boundValue, name: boundValue.name ?? token.value }
        : { texts: [UNKNOWN], name: token.value };
    }
    const closingDelimiter = CLOSING_BRACKETS[token.value];
    if (closingDelimiter === undefined) return UNKNOWN_VALUE;
    const { args, namedArgs } = this.evaluateGroup(closingDelimiter);
    if (closingDelimiter === "}") return { texts: [UNKNOWN], fields: namedArgs };
    if (closingDelimiter === ")" && args.length === 1 && args[0]) return args[0];
    const texts = args.flatMap((arg) => arg.texts);
    this.#shell.files.log.consumeSteps(texts.length >> 3);
    return { texts, items: args, isPath: args[0]?.isPath };
  }

  #evaluateMemberAccess(receiver: AbstractValue, name: string): AbstractValue {
    if (name === "parent") return combineValues(receiver, { texts: [".."] }, joinPaths);
    if (name === "items" && this.#consumePunctuation("(") && this.#consumePunctuation(")"))
      return getDictionaryEntries(receiver);
    if (receiver.name === "process.env") return this.#getEnvironmentValue(name);
    if (name === "format" && this.#consumePunctuation("(")) {
      this.evaluateGroup(")", true);
      return this.#interpolateVariables(receiver, /(\{[^{}]*\})/g);
    }
    if (name === "join" && receiver.items && this.#consumePunctuation("(")) {
      return { texts: [receiver.texts.join(this.evaluateGroup(")").args[0]?.texts[0] ?? ",")] };
    }
    const analyzeMethod = receiver.isPath ? PATH_METHOD_ANALYZERS.get(name) : undefined;
    if (analyzeMethod && (this.#matchesPunctuation("(") || this.#language === "ruby")) {
      const { args, namedArgs } = this.#consumePunctuation("(")
        ? this.evaluateGroup(")", true)
        : { args: [], namedArgs: new Map() };
      return analyzeMethod({ args: [receiver, ...args], namedArgs, shell: this.#shell }) ?? UNKNOWN_VALUE;
    }
    // Treat `names.forEach(name => …)` and Ruby's `names.each { |name| … }` as loops that bind the callback parameter.
    if (/^(?:forEach|map|each)$/.test(name)) {
      const parameter = this.#tokens
        .slice(this.#tokenIndex, this.#tokenIndex + 4)
        .find((token) => token.kind === "identifier" && !KEYWORD_PATTERN.test(token.value));
      if (parameter) this.#variables.set(parameter.value, { texts: receiver.texts, isPath: receiver.isPath });
    }
    return { texts: [UNKNOWN], name: `${receiver.name?.slice(receiver.name.lastIndexOf(".") + 1) ?? "?"}.${name}` };
  }

  #evaluateIndexAccess(receiver: AbstractValue, index: string): AbstractValue {
    const isSingleTokenIndex = this.#matchesPunctuation("]", 1);
    this.evaluateGroup("]");
    if (!isSingleTokenIndex) return UNKNOWN_VALUE;
    if (/^(?:os\.environ|process\.env|ENV)$/.test(receiver.name ?? "")) return this.#getEnvironmentValue(index);
    const isArgs = /argv$/i.test(receiver.name ?? "");
    const position = Number(index) - (isArgs && receiver.name?.endsWith("argv") ? 1 : 0);
    return { texts: [(isArgs ? this.#scriptArgs : receiver.items ? receiver.texts : [])[position] ?? UNKNOWN] };
  }

  #getEnvironmentValue(variable: string): AbstractValue {
    return { texts: this.#shell.getVariable(variable) ?? [UNKNOWN] };
  }

  /**
   * Returns true if `name` is a recognized function followed by arguments without parentheses, which Ruby and Perl
   * allow.
   */
  #isCallWithoutParentheses({ name }: AbstractValue): boolean {
    const next = this.#tokens[this.#tokenIndex];
    return (
      /^(?:ruby|perl)$/.test(this.#language) &&
      next !== undefined &&
      next.kind !== "punctuation" &&
      !!name &&
      !!this.#findCallAnalyzer(name)
    );
  }

  #evaluateCall(name: string, closingDelimiter: string): AbstractValue {
    const call = { ...this.evaluateGroup(closingDelimiter, true), shell: this.#shell };
    const parameterEffects = this.#functions.get(name);
    if (parameterEffects) {
      for (const [index, deferredEffects] of parameterEffects.entries()) {
        this.#shell.files.log.consumeSteps(deferredEffects.length);
        for (const applyEffect of [...deferredEffects]) applyEffect(call.args[index] ?? UNKNOWN_VALUE, call);
      }
    } else if (this.#callTool && name.startsWith("tools.")) {
      const [input = UNKNOWN_VALUE] = call.args;
      for (const variant of getToolInputs(input)) this.#callTool(name.slice("tools.".length), variant);
    } else return this.#findCallAnalyzer(name)?.(call) ?? UNKNOWN_VALUE;
    return UNKNOWN_VALUE;
  }

  /**
   * Returns the analyzer for the function `name`. A key with a leading dot in `FUNCTION_ANALYZERS` matches only an
   * unqualified call.
   */
  #findCallAnalyzer(name: string): ReturnType<typeof FUNCTION_ANALYZERS.get> {
    const dotIndex = name.lastIndexOf(".");
    return FUNCTION_ANALYZERS.get(dotIndex < 0 ? `.${name}` : name) ?? FUNCTION_ANALYZERS.get(name.slice(dotIndex + 1));
  }

  /**
   * Replaces each match of `placeholderPattern` in the first of `texts` with the value of the variable that it
   * references.
   */
  #interpolateVariables({ texts }: AbstractValue, placeholderPattern: RegExp): AbstractValue {
    const segments = (texts[0] ?? "").split(placeholderPattern);
    let value: AbstractValue = { texts: [""] };
    for (const [index, segment] of segments.entries()) {
      const next = index % 2 === 0 ? { texts: [segment] } : (this.#variables.get(segment.trim()) ?? UNKNOWN_VALUE);
      value = combineValues(value, next, (left, right) => left + right);
      this.#shell.files.log.consumeSteps((value.texts.length >> 3) + ((next.texts[0]?.length ?? 0) >> 10));
    }
    return value;
  }

  #matchesPunctuation(punctuation: string, offset = 0): boolean {
    const token = this.#tokens[this.#tokenIndex + offset];
    return token?.kind === "punctuation" && token.value === punctuation;
  }

  #consumePunctuation(punctuation: string): boolean {
    const isMatch = this.#matchesPunctuation(punctuation);
    if (isMatch) this.#tokenIndex++;
    return isMatch;
  }
}
