/** Extracts the paths that a plan names. It needs no file system, so a hook and an audit get the same result. */
import { maskSecrets } from "../util/secrets.ts";
import { findExcludedRanges } from "./plan-exclusions.ts";

const MAX_PLAN_LENGTH = 1_000_000;
export const MAX_PLAN_PATH_COUNT = 2000;
const MAX_PATH_LENGTH = 300;
/** Marks a path that a plan excludes. It is part of the stored format. */
export const EXCLUSION_PREFIX = "!";

/** Extensions that are rarely a property name, so that `config.enabled` and `console.log` are not files. */
const FILE_EXTENSION_PATTERN =
  /[^/.]\.(?:[cm]?[jt]sx?|vue|svelte|astro|pyi?|ipynb|go|mod|rs|[ch](?:pp|xx)?|cc|hh|mm?|java|kts?|scala|groovy|gradle|rb|erb|php|cs|csproj|fs|swift|dart|exs?|heex|erl|hs|mli?|clj[sc]?|lua|p[lm]|[rR]|jl|zig|nim|nix|sol|sh|bash|zsh|fish|ps1|bat|sql|prisma|proto|graphql|gql|tf|tfvars|hcl|html?|s?css|sass|less|svg|png|md[xc]?|rst|adoc|txt|tex|json[cl5]?|ya?ml|toml|ini|cfg|conf|properties|plist|xml|csv|lock|cmake|mk|tmpl|tpl|hbs|j2)$/;
const CONVENTIONAL_NAME_PATTERN =
  /(?:^|\/)(?:(?:Docker|Make|Gem|Rake|Proc|Just|just|Pod|Caddy|Jenkins|Vagrant|Container)file(?:\.\w+)?|README|CHANGELOG|LICENSE|CODEOWNERS|\.(?:env(?:\.\w+)*|\w+(?:ignore|rc|config|attributes)))$/;
const PRODUCT_NAME_PATTERN = /^(?:[Nn]ode|Next|Nuxt|Nest|Vue|React|Express|Three|Chart|D3|Alpine|Ember|Angular)\.js$/;
/** Matches a camel-case or Pascal-case identifier of several words, also before a member such as `.create`. */
const COMPOUND_IDENTIFIER_PATTERN = /^(?=\w*[a-z])[A-Za-z][A-Za-z\d]*(?:[a-z\d][A-Z]|[A-Z][a-z])[A-Za-z\d]*(?=$|\.)/;
/** Matches the other names that identify a module if they are a whole code span, such as `Button` and `tax_rate`. */
const CODE_IDENTIFIER_PATTERN = /^(?:[A-Z][a-z\d]+|[a-z][a-z\d]*(?:[_-][a-z\d]+)+)(?=$|\.)/;
/** Matches a word, a number or a list marker, as most tokens are. Outside a code span, it names no path or module. */
const PLAIN_WORD_PATTERN = /^(?:[A-Z]?[a-z]+(?<!file)|[\d*-]+)\.?$/;
const URL_PATTERN = /\b(?!file:)[a-z]{2,10}:\/\/\S+/g;
/** Matches a run of path characters. A brace list and a bracketed segment, as in `app/(shop)/[id].tsx`, are part of it. */
const TOKEN_PATTERN =
  /(?:[A-Za-z]:(?=[\\/]))?(?:[\p{L}\p{M}\p{N}_.@$~+*/\\-]|\{[\w.,/* -]{1,200}\}|(?<=\/)(?:\([\w.-]{1,60}\)(?=\/)|\[{1,2}[\w.-]{1,60}\]{1,2})|\[[\w.-]{1,60}\](?=\.\w|\/)|(?<=[/_-])<[\w-]{1,40}>)+/gu;

/**
 * Returns the files, directories and globs in `plan` as it writes them, with `/` as the separator, followed by the
 * identifiers that can name a module. A path that it excludes has `EXCLUSION_PREFIX`. Returns an empty array if no
 * other is certainly a path, because a route such as `/api/users` or a word such as "and/or" is no scope.
 */
export function extractPlanPaths(plan: string): string[] {
  const text = maskSecrets(plan.slice(0, MAX_PLAN_LENGTH)).replace(URL_PATTERN, " ");
  const paths = new Set<string>();
  const identifiers = new Set<string>();
  const excludedPaths = new Set<string>();
  const excludedRanges = findExcludedRanges(text).reverse();
  let hasCertainPath = false;
  for (const { 0: token, index } of text.matchAll(TOKEN_PATTERN)) {
    if (token.length > MAX_PATH_LENGTH) continue;
    const nextCharacter = text[index + token.length];
    const isCodeSpan = text[index - 1] === "`" && nextCharacter === "`";
    if (!isCodeSpan && PLAIN_WORD_PATTERN.test(token)) continue;
    const path = normalizeToken(token, isCodeSpan);
    if (!/\p{L}/u.test(path)) continue;
    // A name before a parenthesis is a method call, as in `response.json()`.
    const isCall = nextCharacter === "(" && !path.includes("/");
    const isCertain = !isCall && isCertainPath(path, isCodeSpan);
    while ((excludedRanges.at(-1)?.[1] ?? Infinity) <= index) excludedRanges.pop();
    if (isCertain && (excludedRanges.at(-1)?.[0] ?? Infinity) < index + token.length) {
      excludedPaths.add(EXCLUSION_PREFIX + path);
      continue;
    }
    if (!isCertain) {
      const match = COMPOUND_IDENTIFIER_PATTERN.exec(path) ?? (isCodeSpan && CODE_IDENTIFIER_PATTERN.exec(path));
      if (match) identifiers.add(match[0]);
      if (isCall || !isPossiblePath(path, isCodeSpan)) continue;
    }
    hasCertainPath ||= isCertain;
    if (paths.add(path).size === MAX_PLAN_PATH_COUNT) break;
  }
  return hasCertainPath ? [...paths.union(identifiers), ...excludedPaths].slice(0, MAX_PLAN_PATH_COUNT) : [];
}

/** Removes emphasis, punctuation and prefixes such as `./`, and converts placeholders to wildcards. */
function normalizeToken(token: string, isCodeSpan: boolean): string {
  const unwrappedToken = isCodeSpan
    ? token
    : token
        .replace(/(?<=[^./])\.+$/, "")
        .replace(/^(\*{1,3}|_{1,2})(.+?)\.?\1$/, "$2")
        .replace(/^\*\*(?!\/)|(?<=[^/*])\*\*$|^[-+](?=\w)/g, "");
  return unwrappedToken
    .replaceAll("\\_", "_")
    .replace(/\\n(?!.*\.\w+$).*/, "")
    .replaceAll("\\", "/")
    .replace(/<[\w-]+>|\{\w+\}/g, "*")
    .replaceAll(", ", ",")
    .replace(/^(?:[@~]\/|@(?=.*\.\w+$)|\/\/(?=\/))/, "")
    .replace(/^(?:\.{1,3}\/)+/, "")
    .replaceAll("/.../", "/**/");
}

function isCertainPath(path: string, isCodeSpan: boolean): boolean {
  if (FILE_EXTENSION_PATTERN.test(path)) return !PRODUCT_NAME_PATTERN.test(path) && !/^\w\.\w$/.test(path);
  if (CONVENTIONAL_NAME_PATTERN.test(path)) return true;
  if (path.startsWith("/")) return /^\/(?:[^/]+\/){3}/.test(path) && !path.startsWith("/api/");
  return /\w\/\**$|\/.*\.(?:[a-z]\w*|\*|\{.*\})$|\w\.\{.*\}$/.test(path) || (isCodeSpan && /^\.?\w.*\/./.test(path));
}

/** Whether `path` can be a directory, a file with a rare extension, or a module that is named without its extension. */
function isPossiblePath(path: string, isCodeSpan: boolean): boolean {
  if (/\w\/./.test(path)) return isCodeSpan || /^[a-z.]|^\//.test(path);
  return isCodeSpan && /^\.[a-z][\w.-]+$|^[a-z][\w-]*\.[a-z]{2,8}$/.test(path);
}
