import { parseAddressList } from "./addresses.ts";
import { compileTextGlobs, type Matcher } from "./matchers.ts";

/** The texts to compare with the globs. `undefined` represents a value that cannot be compared. */
type Candidates = Iterable<string | undefined>;

const MAX_NESTING_DEPTH = 32;
/** Matches the keys that describe a recipient object, as in `{ name, email }`, and do not address it. */
const DISPLAY_KEY_PATTERN =
  /^(?:(?:display|full|first|last|given|family)[_-]?)?name$|^(?:type|kind|role|label|title)$/i;

interface ArgumentMatcherOptions {
  /** If true, a value that cannot be compared is a match. */
  failsClosed: boolean;
  /** True if the check has a `tool` condition, so that the call is expected to have the argument's structure. */
  hasToolCondition: boolean;
}

/**
 * Creates a matcher for the tool argument `name`, which may be a dotted path. It matches if any value in the argument
 * matches `globs`, so every value has to be excluded by a negated glob for the call to pass.
 */
export function createArgumentMatcher(
  name: string,
  globs: string[],
  { failsClosed, hasToolCondition }: ArgumentMatcherOptions,
): Matcher {
  const matchesGlobs = compileTextGlobs(globs);
  const listCandidates = globs.some(isAddressGlob) ? listRecipients : listScalars;
  const lowerCaseName = name.toLowerCase();

  function* selectCandidates(value: unknown, path: string, depth: number): Candidates {
    if (depth > MAX_NESTING_DEPTH) throw new RangeError();
    if (Array.isArray(value)) for (const item of value) yield* selectCandidates(item, path, depth + 1);
    else if (isRecord(value)) {
      for (const [key, field] of Object.entries(value)) {
        const lowerCaseKey = key.toLowerCase();
        if (lowerCaseKey === path) yield* listCandidates(field, depth + 1);
        else if (path.startsWith(`${lowerCaseKey}.`))
          yield* selectCandidates(field, path.slice(lowerCaseKey.length + 1), depth + 1);
      }
    } else if (typeof value === "string") {
      // The text is in the position of an object, so the tool may parse the argument from it.
      if (hasToolCondition ? value.trim() !== "" : /^\s*(?:\[\s*)?\{/.test(value)) yield undefined;
    } else if (typeof value === "object" && value !== null) yield undefined;
  }

  return ({ call }) => {
    let isComparable = true;
    try {
      for (const text of selectCandidates(call.input, lowerCaseName, 0)) {
        if (text === undefined) isComparable = false;
        else if (matchesGlobs(text)) return `${call.name} with this "${name}" argument`;
      }
    } catch {
      // The value is cyclic, exceeds `MAX_NESTING_DEPTH` or has a getter that throws.
      isComparable = false;
    }
    return isComparable || !failsClosed ? undefined : `${call.name} (its ${name} could not be compared)`;
  };
}

/** Returns false for a glob that only contains `@`, such as `@scope/*`, `*@latest` or the substring search `*@a.com*`. */
function isAddressGlob(glob: string): boolean {
  const [, domain] = /^!?[^\s@/:!][^\s@/:]*@([^\s@/:]+)$/.exec(glob) ?? [];
  if (domain === undefined) return false;
  return glob.startsWith("!") || (!/^\*.*\*$/.test(glob) && /^\*$|\..*\p{L}/u.test(domain));
}

/** Returns false for a `Map`, a `URL` and other objects whose content is not in their enumerable properties. */
function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

function* listScalars(value: unknown, depth: number): Candidates {
  if (depth > MAX_NESTING_DEPTH) throw new RangeError();
  if (value === undefined || value === null) return;
  if (Array.isArray(value) || isRecord(value)) {
    const items = Object.values(value);
    // An instance with only private fields has content that cannot be read.
    if (items.length === 0 && !Array.isArray(value) && value.constructor?.name !== "Object") yield undefined;
    for (const item of items) yield* listScalars(item, depth + 1);
  } else yield ["string", "number", "boolean", "bigint"].includes(typeof value) ? String(value) : undefined;
}

function* listRecipients(value: unknown, depth: number): Candidates {
  if (depth > MAX_NESTING_DEPTH) throw new RangeError();
  if (typeof value === "string") yield* parseAddressList(value) ?? [undefined];
  else if (Array.isArray(value)) for (const item of value) yield* listRecipients(item, depth + 1);
  else if (isRecord(value)) {
    const recipients = Object.entries(value).flatMap(([key, field]) => {
      const isAddressKey = key.includes("@");
      // A tool may concatenate a display name and its address without quoting, so a name with `@` is compared too.
      const isDisplayName =
        (isAddressKey || DISPLAY_KEY_PATTERN.test(key)) && typeof field === "string" && !field.includes("@");
      return [
        ...(isAddressKey ? listRecipients(key, depth) : []),
        ...(isDisplayName || typeof field === "boolean" ? [] : listRecipients(field, depth + 1)),
      ];
    });
    yield* recipients.length > 0 ? recipients : [undefined];
  } else if (value !== undefined && value !== null) yield undefined;
}
