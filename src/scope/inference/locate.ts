import {
  extractSearchTerms,
  findMentionedFiles,
  getStemPrefix,
  type SearchTerm,
  stripProhibitions,
} from "./description.ts";
import type { ReadFile } from "./imports.ts";
import { getFileName, isChangelog, splitWords } from "./paths.ts";
import type { FileNode, Repository } from "./repository.ts";
import type { TaskType } from "./task-type.ts";

export interface LocatedFile {
  path: string;
  reason: string;
}

const UNSEARCHABLE_PATH_PATTERN =
  /\.(?:lock|lockb|sum|map|min\.js|snap|svg|png|jpe?g|gif|ico|webp|pdf|woff2?|ttf|zip|gz|jar|wasm)$|-lock\.\w+$/i;
const MAX_FILE_BYTES = 256 * 1024;
const MAX_TOTAL_TEXT_LENGTH = 32 * 2 ** 20;
const MAX_RESULT_COUNT = 4;
/**
 * The minimum score of a result as a fraction of the best score. Files below it can still be inferred as soft paths.
 */
const MIN_RELATIVE_SCORE = 0.75;
const MISMATCHED_KIND_WEIGHT = 0.6;
const SCORE_WEIGHTS = { name: 1, directory: 0.7, content: 1, commits: 0.7, commitCount: 0.05 };

/**
 * Returns the files that `description` refers to. Uses the paths that it mentions, and otherwise ranks files by how
 * well their paths, content and commit subjects match its terms.
 */
export function locateTaskFiles(
  repository: Repository,
  description: string,
  type: TaskType,
  readFile: ReadFile,
  isWritable: (path: string) => boolean,
): LocatedFile[] {
  const text = stripProhibitions(description);
  const mentionedFiles = findMentionedFiles(repository, text).map((path) => ({ path, reason: "named in the task" }));
  // Search even if paths are mentioned, when none has a kind that suits `type`, as in "Fix the retry and note it in
  // README.md".
  const isComplete = mentionedFiles.some(
    ({ path }) => getKindWeight(repository.getFileNode(path), type) > MISMATCHED_KIND_WEIGHT,
  );
  const searchResults = isComplete ? [] : searchFiles(repository, extractSearchTerms(text), type, readFile, isWritable);
  return [...mentionedFiles, ...searchResults.filter((file) => !mentionedFiles.some(({ path }) => path === file.path))];
}

function searchFiles(
  repository: Repository,
  terms: SearchTerm[],
  type: TaskType,
  readFile: ReadFile,
  isWritable: (path: string) => boolean,
): LocatedFile[] {
  if (terms.length === 0) return [];
  const files = repository.files
    .filter(({ path }) => !UNSEARCHABLE_PATH_PATTERN.test(path) && !isChangelog(path) && isWritable(path))
    .sort((a, b) => getKindWeight(b, type) - getKindWeight(a, type) || b.commits.length - a.commits.length);
  const getStems = createMemoizedStemmer();
  const nameScores = files.map(({ path }) =>
    scoreNameMatches(getStems(getFileName(path).replace(/(?<=.)\.[^.]*$/, "")), terms),
  );
  const directoryScores = files.map(({ directory }) =>
    terms.map(({ stem }) => Number(getStems(directory.path).includes(stem))),
  );
  const contentScores = scoreContentMatches(files, terms, readFile);
  const commitScores = scoreCommitMatches(repository, terms, getStems);
  const [nameIdf, directoryIdf, contentIdf] = [nameScores, directoryScores, contentScores].map(
    computeInverseFrequencies,
  ) as [number[], number[], number[]];

  const rankedFiles = files.map((file, index) => {
    const sumWeightedScores = (matches: number[][], idf: number[]): number =>
      idf.reduce((sum, weight, term) => sum + weight * (matches[index]?.[term] ?? 0), 0);
    const relevance =
      SCORE_WEIGHTS.name * sumWeightedScores(nameScores, nameIdf) +
      SCORE_WEIGHTS.directory * sumWeightedScores(directoryScores, directoryIdf) +
      SCORE_WEIGHTS.content * sumWeightedScores(contentScores, contentIdf) +
      SCORE_WEIGHTS.commits * Math.log1p(commitScores.get(file) ?? 0);
    return {
      file,
      index,
      score: relevance * getKindWeight(file, type) * (1 + SCORE_WEIGHTS.commitCount * Math.log1p(file.commits.length)),
    };
  });
  rankedFiles.sort((a, b) => b.score - a.score);
  const minScore = (rankedFiles[0]?.score ?? 0) * MIN_RELATIVE_SCORE;
  return rankedFiles
    .slice(0, MAX_RESULT_COUNT)
    .filter(({ score }) => score > 0 && score >= minScore)
    .map(({ file, index }) => {
      const formatMatchedTerms = (isMatched: (term: number) => unknown): string =>
        terms
          .flatMap(({ word }, term) => (isMatched(term) ? `"${word}"` : []))
          .slice(0, 4)
          .join(", ");
      const pathTerms = formatMatchedTerms((term) => nameScores[index]?.[term] || directoryScores[index]?.[term]);
      const contentTerms = formatMatchedTerms(
        (term) => contentScores[index]?.[term] && !nameScores[index]?.[term] && !directoryScores[index]?.[term],
      );
      const parts = [pathTerms && `its path has ${pathTerms}`, contentTerms && `its text has ${contentTerms}`].filter(
        Boolean,
      );
      return { path: file.path, reason: parts.join("; ") || "changed by commits with like descriptions" };
    });
}

function getKindWeight({ kind }: FileNode, type: TaskType): number {
  const expectedKind =
    type === "docs" ? "docs" : type === "test" ? "test" : type === "ci" || type === "chore" ? "other" : "source";
  if (kind === expectedKind) return 1;
  return kind === "source" ? 0.8 : MISMATCHED_KIND_WEIGHT;
}

function createMemoizedStemmer(): (text: string) => string[] {
  const stemCache = new Map<string, string[]>();
  const getStems = (text: string): string[] => {
    let stems = stemCache.get(text);
    if (!stems) {
      const words = splitWords(text);
      stems = words[0] === text ? [getStemPrefix(text)] : words.flatMap(getStems);
      stemCache.set(text, stems);
    }
    return stems;
  };
  return getStems;
}

/**
 * Scores each of `terms` against `nameStems`, with a higher score if the whole name is matched. Abbreviations (`auth`)
 * and compounds (`ratelimit`) are partial matches.
 */
function scoreNameMatches(nameStems: string[], terms: SearchTerm[]): number[] {
  const matches = terms.map(({ stem }): number => {
    if (nameStems.includes(stem)) return 1;
    return nameStems.some(
      (word) => (word.length > 3 && stem.startsWith(word)) || (stem.length > 3 && word.includes(stem)),
    )
      ? 0.6
      : 0;
  });
  const matchedFraction = Math.min(1, matches.reduce((sum, match) => sum + match, 0) / Math.max(1, nameStems.length));
  return matches.map((match) => match * (0.5 + matchedFraction / 2));
}

/**
 * Returns the BM25 term frequency of each of `terms` in each of `files`. Reading stops after `MAX_TOTAL_TEXT_LENGTH`
 * characters, so `files` must be sorted by priority.
 */
function scoreContentMatches(files: readonly FileNode[], terms: SearchTerm[], readFile: ReadFile): number[][] {
  let remainingLength = MAX_TOTAL_TEXT_LENGTH;
  return files.map(({ path }) => {
    const text = remainingLength > 0 ? readFile(path, MAX_FILE_BYTES) : "";
    remainingLength -= text.length;
    const lowercaseText = text.toLowerCase();
    const saturation = 0.75 + text.length / 10_000;
    return terms.map(({ stem, isIdentifier }) => {
      let count = 0;
      for (
        let matchIndex = lowercaseText.indexOf(stem);
        matchIndex >= 0 && count < 50;
        matchIndex = lowercaseText.indexOf(stem, matchIndex + stem.length)
      ) {
        // Count only matches that start after a non-letter or at an uppercase letter, so that "port" does not match
        // "import".
        if (text[matchIndex] !== lowercaseText[matchIndex] || !/[a-z]/i.test(text[matchIndex - 1] ?? "")) count++;
      }
      return ((isIdentifier ? 3 : 2) * count) / (count + saturation);
    });
  });
}

/** Scores each file by the relevance of its commit subjects to `terms`. */
function scoreCommitMatches(
  { commits }: Repository,
  terms: SearchTerm[],
  getStems: (text: string) => string[],
): Map<FileNode, number> {
  const matches = commits.map(({ subject }) => {
    const words = getStems(subject);
    return terms.map(({ stem }) => Number(words.includes(stem)));
  });
  const idf = computeInverseFrequencies(matches);
  const scores = new Map<FileNode, number>();
  for (const [index, { files }] of commits.entries()) {
    const relevance = idf.reduce((sum, weight, term) => sum + weight * (matches[index]?.[term] ?? 0), 0);
    if (relevance === 0) continue;
    const recency = 1 / (1 + (commits.length - index) / 300);
    for (const file of files) scores.set(file, (scores.get(file) ?? 0) + (4 * recency * relevance ** 3) / files.length);
  }
  return scores;
}

/**
 * Returns the normalized inverse document frequency of each column of `rows`: near 0 if every row is nonzero, and near
 * 1 if one row is.
 */
function computeInverseFrequencies(rows: number[][]): number[] {
  const smoothedRowCount = rows.length + 1;
  return (rows[0] ?? []).map((_, term) => {
    const matchingRowCount = rows.reduce((count, row) => count + Number(row[term] !== 0), 0);
    return Math.log(smoothedRowCount / (matchingRowCount + 0.5)) / Math.log(2 * smoothedRowCount);
  });
}
