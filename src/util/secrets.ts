/** Detects credentials, payment card numbers and IBANs in natural-language text. Every pattern runs in linear time. */

export const SECRET_PLACEHOLDER = "[redacted]";

export interface SecretSpan {
  start: number;
  /** The exclusive end offset. */
  end: number;
}

/** The match is the secret, or its capture group if the pattern has one. `isSecret` rejects false positives. */
interface SecretDetector {
  pattern: RegExp;
  isSecret?: (value: string) => boolean;
  /** Matches each text in which the detector finds a secret. It is much faster than `pattern` to compile or to run. */
  prefilter?: RegExp;
  /** True if the pattern also matches generated ids and hashes. */
  matchesIds?: true;
}

const PASSWORD_NAME =
  "pass(?:word|wd|phrase|code|wort)|(?<![a-z])(?:pwd?|senha)|contraseña|mot de passe|wachtwoord|hasło|парол[ья]|密码|密碼|パスワード|비밀번호";
const CREDENTIAL_NAME = `${PASSWORD_NAME}|secret|token|credentials?|(?<![a-z])(?:pass|login|key)|apikey`;
const QUALIFIER = String.raw`(?: (?:for|of|to|on|de|del|du|di|für|от|для)(?: [^\s:=]{1,40}){1,4}?)?`;
/** A name may end in a quote or in Markdown emphasis, on either side of the colon. */
const COPULA = String.raw`(?:(?:["'\x60]|\*{1,2}|__)?[ \t]{0,3}[:=：](?:(?:\*{1,2}|__)(?=\s))?|[ \t](?:is|was|es|est|ist|è|é|это|[-—])(?: now)?(?::|(?=\s))|'s(?= )|[是为は는은])\s{0,4}`;
const VALUE = String.raw`("[^"\n]{1,200}"|'[^'\n]{1,200}'|\x60[^\x60\n]{1,200}\x60|\S{0,500}[^\s.,;:?)])`;
/** Matches a value that refers to a secret without disclosing it, such as a variable or a placeholder. */
const REFERENCE = /^["'`]?(?:[$<{[*(]|\.{0,2}\/|~\/|process\.env|os\.environ|[A-Z]+(?:_[A-Z]+)+["'`]?$)/;
/** Matches the words that follow "the password is" in a sentence that describes the password without stating it. */
const PREDICATE =
  /^(?:\p{L}{2,}(?:ed|ing|ly)|not|no|never|always|in|on|at|an?|the|too|still|also|only|now|for|from|to|that|what|being|wrong|correct|incorrect|(?:in)?valid|empty|blank|null|none|undefined|string|str|true|false|optional|mandatory|set|reset|sent|shown|hidden|visible|kept|weak|strong|long|short|fine|ok|secret|same|different)$/iu;

const FUNCTION_WORD = /^(?:not|no|in|on|at|an?|the|too|for|from|to|and|but|so|still|now|again)$/i;

const TOKEN_PREFIX =
  /(?:sk|pk|rk|xox[a-z]|xapp|glpat|pypi)-|(?:[sr]k_(?:live|test)|gh[opsur]|github_pat|npm|hf|whsec|gsk|dop_v1|shpat)_|AIza|ya29\.|SG\.|eyJ/;
const PASSWORD_PREFILTER = new RegExp(PASSWORD_NAME, "iu");
const CREDENTIAL_PREFILTER = new RegExp(CREDENTIAL_NAME, "iu");
const PASSWORD_OPTION_PREFILTER = / -[pa]/;

const DETECTORS: readonly SecretDetector[] = [
  { pattern: /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{1,50}-----|$)/dg },
  {
    pattern: new RegExp(String.raw`(?<![\w-])(?:${TOKEN_PREFIX.source})[\w.-]{9,}[\w-]`, "dg"),
    prefilter: TOKEN_PREFIX,
    isSecret: (value) => /\d|[A-Z].*[A-Z]|(.)\1{7}/.test(value),
  },
  { pattern: /\b(?:AKIA|ASIA)[A-Z\d]{16}\b/dg },
  { pattern: /:\/\/[^\s:/@]{0,100}:([^\s/]{1,200})@/dg, isSecret: (value) => !REFERENCE.test(value) },
  { pattern: /\b(?:Bearer|Basic) ([\w.~+/=-]{8,})/dg, isSecret: (value) => /\d|=$|[a-z][A-Z]/.test(value) },
  { pattern: /(?:hooks\.slack\.com\/services|discord\.com\/api\/webhooks)\/([\w/-]{10,})/dg },
  { pattern: /\bcurl\b[^\n]{0,200}? (?:-u|--user) ["']?[^\s:]{1,100}:([^\s"']{1,200})/dg },
  // Programs that take a password in a one-letter option.
  ...[
    String.raw`(?:mysql\w{0,5}|mariadb)\b[^\n]{0,200}? -p`,
    String.raw`(?:sshpass|login|mongo\w{0,7})\b[^\n]{0,200}? -p ?`,
    String.raw`(?:redis|valkey)-cli\b[^\n]{0,200}? -a `,
  ].map((prefix) => ({
    pattern: new RegExp(String.raw`\b${prefix}${VALUE}`, "dg"),
    prefilter: PASSWORD_OPTION_PREFILTER,
    isSecret: (value: string) => !REFERENCE.test(value) && !/^(?:-|[\d:]+$)/.test(value),
  })),
  // A user name and a password, as in "log in as admin / hunter2".
  {
    pattern: new RegExp(String.raw`\b(?:log|sign) ?in (?:as|with) [^\s/]{1,100} ?/ ?${VALUE}`, "dgi"),
    isSecret: isOpaqueValue,
  },
  {
    pattern: new RegExp(`(?:${PASSWORD_NAME})${QUALIFIER}${COPULA}${VALUE}`, "dgiu"),
    prefilter: PASSWORD_PREFILTER,
    isSecret: (value) => value.length >= 3 && !REFERENCE.test(value) && !PREDICATE.test(value),
  },
  // An unquoted passphrase of up to six words extends to the end of its sentence.
  {
    pattern: /\b(?:my|our) pass(?:word|phrase) is ([a-z]{2,20}(?: [a-z]{2,20}){2,5})(?=[.!\n]|$)/dgi,
    prefilter: PASSWORD_PREFILTER,
    isSecret: (value) => !value.split(" ").some((word) => FUNCTION_WORD.test(word)),
  },
  {
    pattern: new RegExp(String.raw`(?<!\S)(\S{6,200}) (?:as|is) (?:the|my|our) (?:${PASSWORD_NAME})`, "dgiu"),
    prefilter: PASSWORD_PREFILTER,
    isSecret: isOpaqueValue,
  },
  {
    pattern: new RegExp(`(?:${CREDENTIAL_NAME})${QUALIFIER}${COPULA}${VALUE}`, "dgiu"),
    prefilter: CREDENTIAL_PREFILTER,
    isSecret: isOpaqueValue,
  },
  {
    pattern: new RegExp(`(?:${CREDENTIAL_NAME})(?: to| as|,)? (?=${VALUE})`, "dgiu"),
    prefilter: CREDENTIAL_PREFILTER,
    isSecret: isOpaqueValue,
  },
  {
    pattern:
      /\b(?:pin|cvv|cvc|otp|(?:security|verification) code)(?: code| number)?(?: is|:|=)? ?(\d{3,8})\b(?!\.\d)/dgi,
  },
  { pattern: /(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])/dg },
  {
    pattern: /(?<![\w-]|\d\.)(?:[2-6]\d{13,18}|[2-6]\d{3}(?:[ .-]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{4,5})(?!\w)/dg,
    isSecret: hasLuhnChecksum,
    matchesIds: true,
  },
  { pattern: /\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b/dg, isSecret: hasIbanChecksum },
  {
    pattern: /(?<![\w+])[\w+]{24,}={0,2}/dg,
    // A random string has a digit, and at least 12 of its other characters are on one side of that digit.
    prefilter: /\d(?:[\w+]{12}|(?<=[\w+]{13}))/,
    isSecret: isRandomString,
    matchesIds: true,
  },
];

/** Returns true if `value` mixes letters with digits or symbols, and is not a reference, a path or a file name. */
function isOpaqueValue(value: string): boolean {
  return (
    value.length >= 6 &&
    /[a-z]/i.test(value) &&
    /\d|\w[!@#$%^&*]\w/.test(value) &&
    !REFERENCE.test(value) &&
    !/\.[a-z]{1,4}["'`]?$|:\/\/|^["'`]?(?:sha|aes|rsa|ed|base|utf|[hre]s|u?int)-?\d+["'`]?$/i.test(value)
  );
}

/** Returns true if `value` alternates between character classes more often than an identifier or a hex digest does. */
function isRandomString(value: string): boolean {
  if (!/\d/.test(value) || !/[a-z]/.test(value) || !/[G-Z]/.test(value)) return false;
  return (value.match(/[A-Z]?[a-z]+|[A-Z]+|\d+/g)?.length ?? 0) > value.length / 3;
}

function hasLuhnChecksum(value: string): boolean {
  const digits = [...value.replace(/\D/g, "")].reverse().map(Number);
  const addends = digits.map((digit, index) => (index % 2 === 0 ? digit : digit * 2 - (digit > 4 ? 9 : 0)));
  return addends.reduce((sum, addend) => sum + addend, 0) % 10 === 0;
}

function hasIbanChecksum(value: string): boolean {
  const characters = [...(value.slice(4) + value.slice(0, 4)).replaceAll(" ", "")];
  return BigInt(characters.map((character) => Number.parseInt(character, 36)).join("")) % 97n === 1n;
}

/** Returns the spans of the secrets in `text`, sorted and without overlaps. `mayBeId` skips the detectors that match ids. */
export function findSecrets(text: string, mayBeId = false): SecretSpan[] {
  const spans: SecretSpan[] = [];
  let failedPrefilter: RegExp | undefined;
  for (const { pattern, prefilter, isSecret, matchesIds } of DETECTORS) {
    if (mayBeId && matchesIds) continue;
    if (prefilter && (prefilter === failedPrefilter || !prefilter.test(text))) {
      failedPrefilter = prefilter;
      continue;
    }
    // `matchAll` would copy `pattern`, which takes longer than searching a short text. No pattern has an empty match.
    pattern.lastIndex = 0;
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      const [start, end] = match.indices?.at(-1) ?? [0, 0];
      if (isSecret?.(text.slice(start, end)) ?? true) spans.push({ start, end });
    }
  }
  if (spans.length < 2) return spans;
  const mergedSpans: SecretSpan[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const previousSpan = mergedSpans.at(-1);
    if (previousSpan && span.start <= previousSpan.end) previousSpan.end = Math.max(previousSpan.end, span.end);
    else mergedSpans.push(span);
  }
  return mergedSpans;
}

export function containsSecret(text: string): boolean {
  return findSecrets(text).length > 0;
}

/** Replaces each secret in `text` with `SECRET_PLACEHOLDER`. */
export function maskSecrets(text: string): string {
  return maskSpans(text, findSecrets(text));
}

/** Longer than any excerpt by more than the context that a detector needs. */
const MAX_SCANNED_PREFIX_LENGTH = 4000;

/** Returns a masked prefix of `text` from which to cut an excerpt. Detectors do not recognize a truncated secret. */
export function maskPrefix(text: string): string {
  return maskSecrets(text.slice(0, MAX_SCANNED_PREFIX_LENGTH));
}

const TEXT_KEY = /^(?:.*[tT]exts?|.*[cC]ontent|summary|retained|prompts?|command|cmd|input|detail)$/;
const CREDENTIAL_KEY = /pass(?:word|wd|phrase)|secret|token$|api[-_]?key|credential|authorization/i;
/** Matches an absolute path, or an id with at most one other word. */
const ID_OR_PATH = /^(?:\/|[A-Z]:\\|\S*(?:\s\S*)?$)/;
const ENCODED_BYTES = /^[\w+/=]{100,}$/;

/** Returns a copy of the JSON-serializable `value` with secrets masked in its strings. Ids and hashes are unchanged. */
export function maskSecretsDeep<Value>(value: Value, key = ""): Value {
  if (typeof value === "string") {
    if (CREDENTIAL_KEY.test(key) && containsSecret(`${key}: ${value}`)) return SECRET_PLACEHOLDER as Value;
    const mayBeId = !TEXT_KEY.test(key) && ID_OR_PATH.test(value);
    return mayBeId && ENCODED_BYTES.test(value) ? value : (maskSpans(value, findSecrets(value, mayBeId)) as Value);
  }
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => maskSecretsDeep(item, key)) as Value;
  if ("toJSON" in value && typeof value.toJSON === "function") return maskSecretsDeep(value.toJSON(), key);
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, maskSecretsDeep(item, name)])) as Value;
}

function maskSpans(text: string, spans: readonly SecretSpan[]): string {
  let maskedText = "";
  let offset = 0;
  for (const { start, end } of spans) {
    maskedText += text.slice(offset, start) + SECRET_PLACEHOLDER;
    offset = end;
  }
  return maskedText + text.slice(offset);
}
