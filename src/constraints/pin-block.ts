import { ConstraintGuardError } from "../errors.ts";
import type { Constraint } from "../events.ts";
import { stripByteOrderMark } from "../util/text.ts";
import { type BlockRule, parseBlockRules } from "./block-parser.ts";
import { type Block, findBlocks } from "./blocks.ts";
import { validateConstraintSet } from "./constraint-set.ts";
import { normalizeInputText } from "./text/input-text.ts";

export interface PinConstraintsOptions {
  /**
   * Receives a warning for each block rule of `context` that is not in `set`, and for each block that is not removed.
   */
  onWarning?: (message: string) => void;
}

/**
 * Prepends `set` to `context` as one `constraints` block and removes the existing well-formed blocks. Prose, nested
 * example blocks and line terminators are preserved. The function is idempotent.
 * @param set The rules to pin. Each `id` and `text` must be a single line.
 * @param context The text to modify, such as a compaction summary.
 * @param options `onWarning` receives warnings about the existing blocks.
 * @throws ConstraintGuardError with code `invalid_input` if `set` or `context` is invalid.
 * @example pinConstraints([{ id: "no-push", text: "Never push.", severity: "must" }], summary)
 */
export function pinConstraints(
  set: readonly Constraint[],
  context: string,
  { onWarning }: PinConstraintsOptions = {},
): string {
  const rules = normalizeRulesForBlock(validateConstraintSet(set));
  if (typeof context !== "string")
    throw new ConstraintGuardError(
      "invalid_input",
      `pinConstraints: context must be a string, received ${typeof context}`,
    );
  const newline = /\r\n?|\n/.exec(context)?.[0] ?? "\n";
  const lines = ["```constraints", ...rules.map(({ id, text, severity }) => `${severity} [${id}]: ${text}`), "```", ""];

  const ruleTexts = new Set(rules.map(({ text }) => text));
  let remainingText = "";
  let offset = 0;
  const text = stripByteOrderMark(context);
  for (const block of findBlocks(text)) {
    const blockRules = parseWellFormedBlock(block);
    if (!blockRules) {
      const cause = block.closed ? "contains malformed lines" : "is not closed";
      onWarning?.(`line ${block.line}: this constraints block ${cause}, so it was not removed`);
      continue;
    }
    for (const { id, line, text: ruleText } of blockRules) {
      if (!ruleTexts.has(ruleText))
        onWarning?.(`line ${line}: rule "${id}" is not in the set with this text, so it was removed`);
    }
    remainingText += text.slice(offset, block.start);
    offset = block.end;
  }
  remainingText = stripLeadingBlankLines(remainingText + text.slice(offset));
  return lines.join(newline) + (remainingText === "" ? "" : newline + remainingText);
}

/**
 * Returns the rules of `block`, or undefined if parsing produces a warning. A block with a missing closing fence
 * extends over prose up to the end of the next code block, so it must not be removed.
 */
function parseWellFormedBlock(block: Block): BlockRule[] | undefined {
  let isWellFormed = true;
  const rules = parseBlockRules([block], {
    onWarning: () => {
      isWellFormed = false;
    },
  });
  return isWellFormed ? rules : undefined;
}

function stripLeadingBlankLines(text: string): string {
  const firstNonSpaceIndex = text.search(/\S/);
  return firstNonSpaceIndex < 0
    ? ""
    : text.slice(Math.max(text.lastIndexOf("\n", firstNonSpaceIndex), text.lastIndexOf("\r", firstNonSpaceIndex)) + 1);
}

/** Normalizes each `id` and `text` in `set`. Throws if a rule would not round-trip through a `constraints` block. */
function normalizeRulesForBlock(set: Constraint[]): Constraint[] {
  const rules = set.map((rule, index) => {
    const [id, text] = [normalizeInputText(rule.id), normalizeInputText(rule.text)];
    const throwInvalidRuleError = (reason: string): never => {
      throw new ConstraintGuardError("invalid_input", `cannot pin the set: [${index}].${reason}`);
    };
    if (/[\r\n]/.test(id) || id.includes("]")) throwInvalidRuleError('id must not contain a line break or "]"');
    if (/[\r\n]/.test(text)) throwInvalidRuleError("text must not contain a line break");
    if (id.trim() === "") throwInvalidRuleError("id must not be blank");
    if (text.trim() === "") throwInvalidRuleError("text must not be blank");
    return { id: id.trim(), text: text.trim(), severity: rule.severity };
  });
  return validateConstraintSet(rules);
}
