import { stripControlCharacters } from "../util/control-characters.ts";
import { eraseProgress } from "./progress.ts";

/** Assign this code to `process.exitCode`. Calling `process.exit` would truncate the output to a slow pipe. */
export const EXIT_GATE_FAILED = 2;

const MIN_CHUNK_LENGTH = 2 ** 16;

export function printLine(text: string): void {
  process.stdout.write(`${stripControlCharacters(text)}\n`);
}

/**
 * Writes `value` to stdout as indented JSON. The outermost `streamDepth` levels are serialized incrementally, so that a
 * large report is never buffered as one string.
 */
export function printJson(value: unknown, streamDepth = 0): void {
  let buffer = "";
  for (const fragment of generateJsonFragments(value, streamDepth, "\n")) {
    // `JSON.stringify` does not escape C1 control characters, which some terminals interpret.
    buffer += fragment.replace(/[\u007f-\u009f]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
    if (buffer.length < MIN_CHUNK_LENGTH) continue;
    process.stdout.write(buffer);
    buffer = "";
  }
  process.stdout.write(`${buffer}\n`);
}

function* generateJsonFragments(value: unknown, streamDepth: number, indent: string): Generator<string> {
  const isStreamed = streamDepth > 0 && typeof value === "object" && value !== null;
  const entries = isStreamed ? Object.entries(value).filter(([, child]) => child !== undefined) : [];
  if (entries.length === 0) {
    yield JSON.stringify(value, null, 2).replaceAll("\n", indent);
    return;
  }
  const isArray = Array.isArray(value);
  for (const [index, [key, child]] of entries.entries()) {
    yield `${index > 0 ? "," : isArray ? "[" : "{"}${indent}  ${isArray ? "" : `${JSON.stringify(key)}: `}`;
    yield* generateJsonFragments(child, streamDepth - 1, `${indent}  `);
  }
  yield `${indent}${isArray ? "]" : "}"}`;
}

export const printError = (message: string): void => printMessage("error", message);
export const printWarning = (message: string): void => printMessage("warning", message);
export const printNote = (message: string): void => printMessage("note", message);

function printMessage(level: string, message: string): void {
  eraseProgress();
  process.stderr.write(`${level}: ${stripControlCharacters(message)}\n`);
}

/** Joins `items` as in "a, b or c". */
export function formatAlternatives(items: readonly string[]): string {
  return items.length < 2 ? items.join("") : `${items.slice(0, -1).join(", ")} or ${items.at(-1)}`;
}
