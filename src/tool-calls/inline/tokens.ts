export type Language = "python" | "javascript" | "ruby" | "perl" | "php";

export interface Token {
  kind: "identifier" | "string" | "punctuation";
  value: string;
  /** Matches the interpolation placeholders in `value`. Set only for an interpolated string literal. */
  placeholderPattern?: RegExp;
}

// An unterminated string literal extends to the end of its line, so that no input is scanned twice.
const createStringPattern = (quote: string): string =>
  String.raw`${quote}[^${quote}\\\n]*(?:\\[\s\S][^${quote}\\\n]*)*${quote}?`;
const STRING_PATTERN = `${createStringPattern('"')}|${createStringPattern("'")}`;
const REGEX_LITERAL_PATTERN = String.raw`(?<=[(,=~]\s?)/(?![/*])[^/\\\n]*(?:\\.[^/\\\n]*)*/?`;

function createLexer(skippedPattern: string, stringPattern: string): RegExp {
  return new RegExp(
    String.raw`(${skippedPattern})|(${stringPattern})|([$@]?[A-Za-z_][\w$]*)|\d+|::|->|=>|[=!<>+]=+|[^ \t\r]`,
    "g",
  );
}

const LEXERS: Record<Language, RegExp> = {
  python: createLexer(
    "#.*",
    String.raw`[rRbBfFuU]{0,2}(?:"""[\s\S]*?(?:"""|$)|'''[\s\S]*?(?:'''|$)|${STRING_PATTERN})`,
  ),
  javascript: createLexer(
    String.raw`//.*|/\*[\s\S]*?(?:\*/|$)|${REGEX_LITERAL_PATTERN}`,
    String.raw`${STRING_PATTERN}|(?:String\.raw)?\x60[^\x60\\]*(?:\\[\s\S][^\x60\\]*)*\x60?`,
  ),
  ruby: createLexer(`#.*|${REGEX_LITERAL_PATTERN}`, STRING_PATTERN),
  perl: createLexer(String.raw`(?<!\$)#.*|\b(?:s|tr|y)/[^/\n]*/[^/\n]*/?|${REGEX_LITERAL_PATTERN}`, STRING_PATTERN),
  php: createLexer("#.*|//.*", STRING_PATTERN),
};

const PLACEHOLDER_PATTERNS: Record<Language, RegExp> = {
  python: /\{([^{}]*)\}/g,
  javascript: /\$\{([^{}]*)\}/g,
  ruby: /#\{([^{}]*)\}/g,
  perl: /(\$\w+)/g,
  php: /(\$\w+)/g,
};
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", "\n": "" };

/**
 * Splits `code` into identifier, string and punctuation tokens. Comments and regular expression literals are skipped.
 */
export function tokenizeCode(code: string, language: Language): Token[] {
  const tokens: Token[] = [];
  for (const [lexeme, skippedText, text, name] of code.matchAll(LEXERS[language])) {
    if (text !== undefined) tokens.push(parseStringLiteral(text, language));
    else if (skippedText === undefined)
      tokens.push({ kind: name === undefined ? "punctuation" : "identifier", value: lexeme });
  }
  return tokens;
}

function parseStringLiteral(source: string, language: Language): Token {
  const start = source.search(/["'`]/);
  const prefix = source.slice(0, start);
  const quote = source.charAt(start);
  const quoteLength = language === "python" && source.startsWith(quote.repeat(3), start) ? 3 : 1;
  const body = source.slice(start + quoteLength, -quoteLength);
  const value = /r/i.test(prefix)
    ? body
    : body.replace(/\\(?:u([\da-fA-F]{4})|([\s\S]))/g, (_, hexCode?: string, character = "") =>
        hexCode ? String.fromCharCode(Number.parseInt(hexCode, 16)) : (ESCAPES[character] ?? character),
      );
  const isInterpolated = language === "python" ? /f/i.test(prefix) : quote === (language === "javascript" ? "`" : '"');
  return { kind: "string", value, placeholderPattern: isInterpolated ? PLACEHOLDER_PATTERNS[language] : undefined };
}
