import { UNKNOWN } from "../sentinels.ts";
import type { ShellRunner } from "../shell-runner.ts";

/** The statically determined properties of an expression. */
export interface AbstractValue {
  /** The possible string values of the expression, or the strings of all elements if it is a list. */
  texts: string[];
  /** The element values, if the expression is a list. */
  items?: AbstractValue[];
  isPath?: boolean;
  /** The qualified name of the expression, such as `os.path`. */
  name?: string;
  fields?: Map<string, AbstractValue>;
  /**
   * Set if the value is a parameter of a user-defined function. Each call of the function applies these effects to its
   * argument.
   */
  deferredEffects?: DeferredEffect[];
}

export type DeferredEffect = (argument: AbstractValue, call: FunctionCall) => void;

export interface FunctionCall {
  args: AbstractValue[];
  namedArgs: Map<string, AbstractValue>;
  shell: ShellRunner;
}

export const UNKNOWN_VALUE: AbstractValue = { texts: [UNKNOWN] };
const MAX_TEXT_COUNT = 2000;

export function combineValues(
  left: AbstractValue,
  right: AbstractValue,
  joinTexts: (left: string, right: string) => string,
): AbstractValue {
  if (left.texts.length * right.texts.length > MAX_TEXT_COUNT) return UNKNOWN_VALUE;
  return {
    texts: left.texts.flatMap((leftText) => right.texts.map((rightText) => joinTexts(leftText, rightText))),
    isPath: left.isPath,
  };
}

export function joinPaths(left: string, right: string): string {
  return right.startsWith("/") ? right : `${left}/${right}`;
}

/** Returns the key-value pairs of `fields` as a list value. */
export function getDictionaryEntries({ fields }: AbstractValue): AbstractValue {
  const items =
    fields && Array.from(fields, ([key, value]) => ({ ...UNKNOWN_VALUE, items: [{ texts: [key] }, value] }));
  return { ...UNKNOWN_VALUE, items };
}

/** Converts an abstract value to concrete tool inputs, one for each possible value of its `cmd` field. */
export function getToolInputs({ texts, fields }: AbstractValue): unknown[] {
  if (!fields) return texts;
  const toolInput = Object.fromEntries(
    [...fields].map(([key, value]) => [key, value.items ? value.texts : value.texts[0]]),
  );
  const command = fields.get("cmd");
  return command && !command.items ? command.texts.map((cmd) => ({ ...toolInput, cmd })) : [toolInput];
}
