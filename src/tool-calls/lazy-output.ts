import { UNKNOWN } from "./sentinels.ts";

/**
 * The standard output of a command, computed only if a later command consumes it. Undefined if it cannot be determined
 * statically.
 */
export type LazyOutput = (() => string) | undefined;

const MAX_OUTPUT_LENGTH = 16 * 1024 * 1024;

export function readOutputLines(output: LazyOutput): string[] {
  return output
    ? output()
        .split(/\r?\n|\0/)
        .filter(Boolean)
    : [UNKNOWN];
}

export function createLineOutput(getLines: () => string[]): LazyOutput {
  let text: string | undefined;
  return () => {
    text ??= getLines()
      .map((line) => `${line}\n`)
      .join("");
    return text;
  };
}

export function concatOutputs(outputs: LazyOutput[]): LazyOutput {
  if (outputs.length <= 1) return outputs[0];
  let text: string | undefined;
  return () => {
    if (text === undefined) {
      text = "";
      for (const output of outputs) text += text.length < MAX_OUTPUT_LENGTH ? (output?.() ?? `${UNKNOWN}\n`) : "";
    }
    return text;
  };
}
