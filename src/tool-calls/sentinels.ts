// Shell words are represented as strings. Unicode noncharacters are used as sentinels for dynamic text and unquoted
// wildcards.

/** The sentinel for text whose value is determined only at run time. */
export const UNKNOWN = "\ufdd0";
/** The sentinel for an unquoted `*` wildcard. */
export const STAR = "\ufdd1";
/** The sentinel for a glob that matches no file. It preserves the target path of a search that has no results. */
export const NO_MATCH = "\ufdd4";
const GLOB_SENTINELS: Record<string, string> = { "*": STAR, "?": "\ufdd2", "[": "\ufdd3" };
const GLOB_SENTINEL_PATTERN = /[\ufdd1-\ufdd4]/;
const SENTINEL_PATTERN = /[\ufdd0-\ufdd4]/;

export function isStatic(word: string): boolean {
  return !word.includes(UNKNOWN);
}

export function isGlob(word: string): boolean {
  return GLOB_SENTINEL_PATTERN.test(word);
}

export function isLiteral(word: string): boolean {
  return !SENTINEL_PATTERN.test(word);
}

/** Replaces the wildcard characters in `text` with glob sentinels, so that they behave as unquoted wildcards. */
export function encodeGlob(text: string): string {
  return text.replace(/[*?]|\[(?=[^[\]]+\])/g, (wildcard) => GLOB_SENTINELS[wildcard] ?? wildcard);
}

/** Replaces the glob sentinels in `word` with their wildcard characters, and `UNKNOWN` with `unknownPlaceholder`. */
export function decodeSentinels(word: string, unknownPlaceholder = "*"): string {
  if (isLiteral(word)) return word;
  return word.replace(
    /[\ufdd0-\ufdd4]/g,
    (sentinel) => [unknownPlaceholder, "*", "?", "[", ""][sentinel.charCodeAt(0) - 0xfdd0] ?? sentinel,
  );
}

const MAX_MATCH_STEP_COUNT = 1_000_000;

/**
 * Returns a predicate that matches a string against `encodedPattern` as the shell and `find` do, with `*` matching any
 * characters. The pattern is untrusted, so matching is iterative: a regular expression with many wildcards can take
 * exponential time.
 */
export function createWildcardMatcher(encodedPattern: string): (text: string) => boolean {
  const tokens = (encodedPattern.match(/\ufdd3[!^]?.[^\]]*\]|./gsu) ?? []).map((token) =>
    token === UNKNOWN ? STAR : token,
  );
  return (text) => {
    const characters = [...text];
    let [tokenIndex, characterIndex, starTokenIndex, starCharacterIndex] = [0, 0, -1, 0];
    for (let remainingSteps = MAX_MATCH_STEP_COUNT; characterIndex < characters.length; remainingSteps--) {
      if (tokens[tokenIndex] === STAR) [starTokenIndex, starCharacterIndex] = [tokenIndex++, characterIndex];
      else if (matchesCharacter(tokens[tokenIndex], characters[characterIndex] ?? ""))
        [tokenIndex, characterIndex] = [tokenIndex + 1, characterIndex + 1];
      else if (starTokenIndex < 0 || remainingSteps < 0) return false;
      else [tokenIndex, characterIndex] = [starTokenIndex + 1, ++starCharacterIndex];
    }
    return tokens.slice(tokenIndex).every((token) => token === STAR);
  };
}

function matchesCharacter(token: string | undefined, character: string): boolean {
  if (token === character || token === GLOB_SENTINELS["?"]) return true;
  if (token === undefined || token[0] !== GLOB_SENTINELS["["]) return false;
  const isNegated = token[1] === "!" || token[1] === "^";
  const ranges = token.slice(isNegated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/gsu);
  return [...ranges].some(([, from = "", to = from]) => from <= character && character <= to) !== isNegated;
}
