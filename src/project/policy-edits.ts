import { findNodeAtLocation, type Node, parseTree, stripComments } from "jsonc-parser";
import type { Action } from "../events.ts";
import { blankJsonExtensions } from "../system/json.ts";
import type { PolicyRule } from "./policy.ts";

// These functions edit the source text of a valid policy and preserve its formatting and comments. The `modify` function of
// jsonc-parser is not used, because it reformats the adjacent entry.

function parsePolicyTree(text: string): Node {
  return parseTree(blankJsonExtensions(text)) as Node;
}

function getEndOffset(node: Node): number {
  return node.offset + node.length;
}

function appendChild(text: string, parent: Node, item: string): string {
  const lineBreak = text.includes("\r\n") ? "\r\n" : "\n";
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const lastChild = parent.children?.at(-1);
  // The item is inserted after any comment or trailing comma that precedes the closing bracket.
  const contentEnd = text.slice(0, getEndOffset(parent) - 1).trimEnd().length;
  if (lastChild) {
    const tail = text.slice(getEndOffset(lastChild), contentEnd);
    const comma = stripComments(tail).includes(",") ? "" : ",";
    let whitespace = text.slice(text.slice(0, lastChild.offset).trimEnd().length, lastChild.offset) || " ";
    if (tail.includes("//") && !/[\r\n]/.test(whitespace)) whitespace = lineBreak + indent;
    return text.slice(0, getEndOffset(lastChild)) + comma + tail + whitespace + item + text.slice(contentEnd);
  }
  const closingIndent = lineBreak + (parent.parent ? indent : "");
  return `${text.slice(0, contentEnd)}${closingIndent}${indent}${item}${closingIndent}${text.slice(getEndOffset(parent) - 1)}`;
}

export function insertPolicyRule(text: string, rule: string | PolicyRule): string {
  const root = parsePolicyTree(text);
  const rules = findNodeAtLocation(root, ["constraints"]);
  if (!rules) return insertPolicyRule(appendChild(text, root, '"constraints": []'), rule);
  return appendChild(text, rules, JSON.stringify(rule, null, 1).replace(/\n ?/g, " "));
}

/** Sets `check.action` of the rule at `index`, converting a rule that is a string to an object. */
export function setPolicyRuleAction(text: string, index: number, action: Action): string {
  const rule = findNodeAtLocation(parsePolicyTree(text), ["constraints", index]) as Node;
  const replaceNode = (node: Node, replacement: string): string =>
    text.slice(0, node.offset) + replacement + text.slice(getEndOffset(node));
  const actionProperty = `"action": "${action}"`;
  const checkProperty = `"check": { ${actionProperty} }`;
  if (rule.type === "string") return replaceNode(rule, `{ "text": ${JSON.stringify(rule.value)}, ${checkProperty} }`);
  const check = findNodeAtLocation(rule, ["check"]);
  if (!check) return appendChild(text, rule, checkProperty);
  const previousAction = findNodeAtLocation(check, ["action"]);
  return previousAction ? replaceNode(previousAction, `"${action}"`) : appendChild(text, check, actionProperty);
}

export function removePolicyRule(text: string, index: number): string {
  const rules = findNodeAtLocation(parsePolicyTree(text), ["constraints"]) as Node;
  const [previousRule, rule, nextRule] = [-1, 0, 1].map((offset) => rules.children?.[index + offset]) as [
    Node?,
    Node?,
    Node?,
  ];
  if (!rule) return text;
  const removeRange = (start: number, end: number): string => {
    const separator = text.slice(start, rule.offset) + text.slice(getEndOffset(rule), end);
    const comments = separator.includes("/") ? separator.replace(/(\/\/.*|\/\*[\s\S]*?\*\/)|,/g, "$1") : "";
    return text.slice(0, start) + comments + text.slice(end);
  };
  if (nextRule) return removeRange(rule.offset, nextRule.offset);
  if (previousRule) return removeRange(getEndOffset(previousRule), getEndOffset(rule));
  return removeRange(rules.offset + 1, getEndOffset(rules) - 1);
}
