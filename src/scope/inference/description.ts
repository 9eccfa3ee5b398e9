import { stemmer } from "stemmer";
import { splitWords } from "./paths.ts";
import type { Repository } from "./repository.ts";

export interface SearchTerm {
  /** The word from the task description, before stemming. */
  word: string;
  stem: string;
  /** True if `word` is a code identifier such as `maxRetries` rather than a natural-language word. */
  isIdentifier: boolean;
}

const STOP_WORDS = new Set(
  `a an the and or but of to in on at by for from with without into as is are was be been being it its this that these those
  when if then than so not no do does doesn don should would could can will must we i you our my me us please make sure let
  fix bug add feat feature implement update change refactor chore improve new now also some any all there where which what
  why how too very has have had use using instead more after before issue code file work need want
  they them their he she his her your am were but only just about up out over each both such get got`.split(/\s+/),
);
/** The stems of greetings, replies and placeholders. They can occur in any file, but do not identify a task. */
const FILLER_STEMS = new Set(
  `hello hey hiya howdy good morning afternoon evening thanks thank thx pls plz yes yeah yep nope okay fine great cool nice
  right sorry help continue proceed resume ahead going keep carry next start begin finish done again try ready rest
  stuff thing something anything everything whatever task todo wip tbd tmp temp misc test foo bar baz blah asdf xxx same
  here look see check review run clean cleanup tidy tweak better broken wrong problem error small minor quick little
  bit few other last previous discussed said plan step one today world`
    .split(/\s+/)
    .map(getStemPrefix),
);
const MIN_SPECIFIC_WORD_LENGTH = 3;
const IDENTIFIER_PATTERN = /[\p{L}\d]+(?:_[\p{L}\d]+)+|[\p{L}\d]*\p{Ll}\p{Lu}[\p{L}\d]*/gu;
const PROHIBITION_PATTERN =
  /\b(?:(?:do not|don['’]t|never|without|avoid)\s+(?:touch|chang|edit|modif|alter)\w*|leave (?=\S+ (?:alone|as|untouched)))(?:[^.;,\n]|\.(?=\S))*/gi;
const MAX_DESCRIPTION_LENGTH = 4000;
const MAX_TERM_COUNT = 40;

/**
 * Truncates `description` to `MAX_DESCRIPTION_LENGTH` and removes clauses that prohibit changes, such as "don't touch
 * X".
 */
export function stripProhibitions(description: string): string {
  return description.slice(0, MAX_DESCRIPTION_LENGTH).replace(PROHIBITION_PATTERN, "");
}

/**
 * Returns the paths that `text` mentions: an existing path, a unique path suffix, or a new file under an existing
 * top-level directory.
 */
export function findMentionedFiles({ files }: Repository, text: string): string[] {
  const tokens = text
    .split(/[\s,;`'"]+/)
    .map((token) => token.replace(/^(?:[(@]|\.\/)|(?::\d+)*[).:?!]{0,3}$/g, "").replaceAll("\\", "/"));
  const paths = [...new Set(tokens)]
    .filter((token) => /\.[a-z]\w*$/i.test(token))
    .slice(0, MAX_TERM_COUNT)
    .flatMap((token) => {
      const matchingFiles = files.filter(({ path }) => path === token || path.endsWith(`/${token}`));
      if (matchingFiles.length === 1) return matchingFiles.map(({ path }) => path);
      const topLevelDirectory = token.slice(0, token.indexOf("/") + 1);
      const isPath =
        matchingFiles.some(({ path }) => path === token) ||
        (topLevelDirectory !== "" &&
          !token.includes("..") &&
          files.some(({ path }) => path.startsWith(topLevelDirectory)));
      return isPath ? [token] : [];
    });
  return [...new Set(paths)];
}

/**
 * Returns true if `description` mentions a file or has a term that can identify one. A two-letter word, or a
 * filler word in a longer text, counts only if it is a whole word in the path of a source file.
 */
export function isSpecificTask(repository: Repository, description: string): boolean {
  const text = stripProhibitions(description);
  if (findMentionedFiles(repository, text).length > 0) return true;
  const hasOtherWords = splitWords(text).length > 1;
  const isSourcePathWord = (word: string): boolean =>
    repository.files.some(
      ({ kind, path }) => kind === "source" && splitWords(path.replace(/\.\w+$/, "")).includes(word),
    );
  return extractSearchTerms(text).some(({ word, stem }) => {
    if (FILLER_STEMS.has(stem)) return hasOtherWords && isSourcePathWord(word);
    return word.length >= MIN_SPECIFIC_WORD_LENGTH || /[^\p{ASCII}]/u.test(word) || isSourcePathWord(word);
  });
}

export function extractSearchTerms(text: string): SearchTerm[] {
  const identifiers = (text.match(IDENTIFIER_PATTERN) ?? []).map((word) => ({
    word,
    stem: word.toLowerCase(),
    isIdentifier: true,
  }));
  const words = splitWords(text)
    .filter((word) => word.length > 1 && !STOP_WORDS.has(word) && !STOP_WORDS.has(stemmer(word)))
    .map((word) => ({ word, stem: getStemPrefix(word), isIdentifier: false }));
  return [...new Map([...identifiers, ...words].map((term) => [term.stem, term])).values()].slice(0, MAX_TERM_COUNT);
}

/**
 * Returns a prefix that all inflections of `word` share. A final "i" or "y" is removed, because the stemmer converts
 * "retry" to "retri".
 */
export function getStemPrefix(word: string): string {
  return stemmer(word).replace(/(?<=...)[iy]$/, "");
}
