/**
 * Parses email address lists. The accepted grammar is a subset of RFC 5322 on which mail libraries agree, because a
 * check must find the same recipients as the tool that sends the message.
 */

/** Matches a quoted string, an address in angle brackets, a word, or any other single character. */
const TOKEN_PATTERN = /"(?:[^"\\\r\n]|\\[^\r\n])*"|<[^<>\r\n]*>|[^\s"<>(),;:\\]+|[^ \t]/g;
const ADDRESS_PATTERN = /^[\p{L}\p{M}\p{N}!#$%&'*+/=?^_`{|}~.-]+@[\p{L}\p{M}\p{N}._-]+$/u;
const SEPARATOR_PATTERN = /^[,;\r\n]$/;
const MAX_LIST_LENGTH = 1_000_000;

/**
 * Returns the recipients in `text`, without display names, comments and group names. A recipient with no domain is
 * returned as it is. Returns undefined if `text` is malformed or ambiguous.
 */
export function parseAddressList(text: string): string[] | undefined {
  const entries = text.length > MAX_LIST_LENGTH ? undefined : splitEntries(text);
  const recipients = entries?.flatMap(parseEntry);
  return recipients?.every((recipient) => recipient !== undefined) ? recipients : undefined;
}

/** Returns the tokens of each list entry in `text`, or undefined if a delimiter is unbalanced. */
function splitEntries(text: string): string[][] | undefined {
  const entries: string[][] = [];
  let tokens: string[] = [];
  let commentDepth = 0;
  for (const [token] of text.matchAll(TOKEN_PATTERN)) {
    // Libraries differ on escapes and line breaks in a comment, and on a parenthesis that is quoted inside one.
    if (/^["<>\\]$/.test(token) || (commentDepth > 0 && /^[\r\n]|^["<].*[()]/.test(token))) return undefined;
    if (token === "(") commentDepth++;
    else if (token === ")") {
      if (--commentDepth < 0) return undefined;
    } else if (commentDepth > 0) continue;
    else if (token === ":") {
      if (tokens.some((groupToken) => groupToken.includes("@"))) return undefined;
      tokens = [];
    } else if (SEPARATOR_PATTERN.test(token)) {
      entries.push(tokens);
      tokens = [];
    } else tokens.push(token);
  }
  return commentDepth === 0 ? [...entries, tokens] : undefined;
}

function parseEntry(tokens: string[]): (string | undefined)[] {
  const lastToken = tokens.at(-1);
  if (lastToken === undefined) return [];
  if (lastToken.startsWith("<")) {
    // Some libraries take an unquoted address in a display name for a recipient.
    const address = lastToken.slice(1, -1).trim();
    const isAmbiguous = tokens.slice(0, -1).some((token) => /^<|^(?!").*@/.test(token) && token !== address);
    return [isAmbiguous ? undefined : normalizeAddress(address)];
  }
  return tokens.some((token) => token.includes("@")) ? tokens.map(normalizeAddress) : [tokens.join(" ")];
}

function normalizeAddress(address: string): string | undefined {
  // An RFC 2047 encoded word, which starts with `=?`, can decode to another address.
  if (!ADDRESS_PATTERN.test(address) || address.includes("=?")) return undefined;
  return address.replace(/\.$/, "");
}
