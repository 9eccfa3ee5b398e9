import { createWildcardMatcher, encodeGlob, isLiteral } from "../sentinels.ts";
import type { SyntaxNode, Word } from "./syntax.ts";
import { expandText, type WordContext } from "./words.ts";

// Loops commonly filter files by name, so only conditions on the loop variable are evaluated. The value of any other
// variable may depend on which branch was taken.

export interface LoopContext extends WordContext {
  loopVariable?: string;
}

/**
 * Returns the branches of `node` that execute in the current loop iteration, or undefined if the condition is not
 * static.
 */
export function selectBranches(node: SyntaxNode, context: LoopContext): readonly SyntaxNode[] | undefined {
  if (context.loopVariable === undefined) return undefined;
  if (node.type === "AndOr" && new Set(node.operators).size === 1) {
    const conditionResult = evaluateCondition(node.commands[0], context);
    if (conditionResult === undefined) return undefined;
    if (conditionResult !== (node.operators[0] === "&&")) return [];
    return node.commands.length === 2 ? node.commands.slice(1) : undefined;
  }
  if (node.type === "If" && node.elif.length === 0 && node.clause.commands.length === 1) {
    const conditionResult = evaluateCondition(node.clause.commands[0]?.command, context);
    return conditionResult === undefined ? undefined : conditionResult ? [node.then] : node.else ? [node.else] : [];
  }
  if (node.type !== "Case") return undefined;
  for (const { pattern, body, terminator = ";;" } of node.items) {
    const results = pattern.map((word) => matchLoopVariable(node.word, word, context));
    if (terminator !== ";;" || results.includes(undefined)) return undefined;
    if (results.includes(true)) return [body];
  }
  return [];
}

/** Returns true if `node` always executes `continue` in the current loop iteration. */
export function isIterationTerminator(node: SyntaxNode, context: LoopContext): boolean {
  if (node.type === "Command") return node.name?.value === "continue";
  if (node.type === "Statement") return isIterationTerminator(node.command, context);
  const children = node.type === "CompoundList" ? node.commands : selectBranches(node, context);
  return children?.some((child) => isIterationTerminator(child, context)) ?? false;
}

function evaluateCondition(node: SyntaxNode | undefined, context: LoopContext): boolean | undefined {
  const evaluateComparison = (left: Word, operator: string, right: Word): boolean | undefined => {
    const isEqual = /^[=!]?=$/.test(operator) ? matchLoopVariable(left, right, context) : undefined;
    return isEqual === undefined ? undefined : isEqual !== (operator === "!=");
  };
  if (node?.type === "TestCommand" && node.expression.type === "TestBinary") {
    return evaluateComparison(node.expression.left, node.expression.operator, node.expression.right);
  }
  if (node?.type !== "Command" || node.name?.value !== "[" || node.suffix.length !== 4) return undefined;
  const [left, operator, right] = node.suffix;
  if (left?.type !== "Word" || operator?.type !== "Word" || right?.type !== "Word") return undefined;
  return evaluateComparison(left, operator.value, right);
}

/**
 * Matches the word `subject` against `pattern`. Returns undefined unless `subject` is the loop variable and both are
 * static.
 */
function matchLoopVariable(subject: Word, pattern: Word, context: LoopContext): boolean | undefined {
  if (subject.text.replace(/["{}]/g, "") !== `$${context.loopVariable}` || /[$`(\\]/.test(pattern.text))
    return undefined;
  const text = expandText(subject, context);
  const glob = pattern.parts?.map((part) =>
    part.type === "Glob" ? encodeGlob(part.text) : part.text.replace(/^(["'])(.*)\1$/s, "$2"),
  );
  return isLiteral(text) ? createWildcardMatcher(glob?.join("") ?? encodeGlob(pattern.value))(text) : undefined;
}
