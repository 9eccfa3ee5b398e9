import { isDeepStrictEqual } from "node:util";
import { applyEdits, type JSONPath, modify } from "jsonc-parser";
import { isJsonObject } from "../util/json-fields.ts";
import { runIgnoringErrors } from "../util/try.ts";
import { blankJsonExtensions, parseJsonc } from "./json.ts";

/** Yields the path and the new value of each innermost difference. An array is only appended to or replaced. */
function* findDifferences(previous: unknown, next: unknown, path: JSONPath): Generator<[JSONPath, unknown]> {
  if (isJsonObject(previous) && isJsonObject(next)) {
    for (const key of Object.keys({ ...previous, ...next }))
      yield* findDifferences(previous[key], next[key], [...path, key]);
  } else if (
    Array.isArray(previous) &&
    Array.isArray(next) &&
    isDeepStrictEqual(previous, next.slice(0, previous.length))
  ) {
    for (const item of next.slice(previous.length)) yield [[...path, -1], item];
  } else if (!isDeepStrictEqual(previous, next)) yield [path, next];
}

/** Returns the JSON file content for `value`. If `previousText` has comments, it is edited so that they are preserved. */
export function formatJsonFile(value: object, previousText = ""): string {
  const plainText = `${JSON.stringify(value, null, 2)}\n`;
  if (blankJsonExtensions(previousText) === previousText) return plainText;
  const expectedValue: unknown = JSON.parse(plainText);
  const editedText = runIgnoringErrors(() => {
    const formattingOptions = { insertSpaces: true, tabSize: 2 };
    const text = findDifferences(parseJsonc(previousText, ""), expectedValue, []).reduce(
      (text, [path, child]) => applyEdits(text, modify(text, path, child, { formattingOptions })),
      previousText,
    );
    // jsonc-parser does not support non-ASCII whitespace, so its result is verified.
    return isDeepStrictEqual(parseJsonc(text, ""), expectedValue) ? text : undefined;
  });
  return editedText ?? plainText;
}
