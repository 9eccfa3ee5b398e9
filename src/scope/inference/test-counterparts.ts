import { compilePatterns, createLiteralPattern } from "../../tool-calls/path-patterns.ts";
import { getDisplayName, getFileName, isCodeFile, joinRelativePath } from "./paths.ts";
import type { PatternWithReason } from "./pattern-with-reason.ts";
import type { FileNode, Repository } from "./repository.ts";

const MAX_COUNTERPART_COUNT = 3;

/**
 * Maps source file extensions to the test file name convention of the language. `NAME` is replaced with the source
 * file's stem.
 */
const TEST_NAME_TEMPLATES: [extensions: RegExp, name: string][] = [
  [/^(?:[cm]?[jt]sx?|vue|svelte)$/, "NAME.{test,spec}.*"],
  [/^py$/, "{test_NAME,NAME_test}.py"],
  [/^rb$/, "NAME_{spec,test}.rb"],
  [/^(?:java|kt|scala|groovy|cs|php|swift)$/, "NAME{Test,Tests,Spec}.*"],
  [/^(?:go|rs|cc|cpp|c|dart|ex)$/, "NAME_test.*"],
];

/**
 * Returns the tests of the source file `seed`, or its source files if `seed` is a test. Counterparts have the same
 * `canonicalName`, and only the nearest are returned.
 */
export function findTestCounterparts(repository: Repository, seed: FileNode): FileNode[] {
  if (!isCodeFile(seed.path)) return [];
  const sameNameFiles = repository.files.filter(
    (file) => file.canonicalName === seed.canonicalName && isCodeFile(file.path),
  );
  const findNearestCounterparts = (file: FileNode): FileNode[] => {
    const candidates = sameNameFiles.filter(({ kind }) => kind !== file.kind);
    const bestProximity = candidates.reduce(
      (maximum, other) => Math.max(maximum, computeProximity(file, other)),
      Number.NEGATIVE_INFINITY,
    );
    return candidates.filter((other) => computeProximity(file, other) === bestProximity);
  };
  // If several files have the same name, such as `utils`, `counterpart` is accepted only if none is nearer to it than
  // `seed`.
  const isMutualMatch = (counterpart: FileNode): boolean =>
    findNearestCounterparts(counterpart).every(
      (candidate) => computeProximity(counterpart, candidate) <= computeProximity(counterpart, seed),
    );
  return findNearestCounterparts(seed)
    .slice(0, MAX_COUNTERPART_COUNT)
    .filter(
      (counterpart) =>
        isMutualMatch(counterpart) &&
        (counterpart.directory.packageRoot === seed.directory.packageRoot || counterpart.directory.packageRoot === ""),
    );
}

function computeProximity(first: FileNode, second: FileNode): number {
  const [words, otherWords] = [first.directory.words, second.directory.words];
  const sharedWordCount = words.filter((word) => otherWords.includes(word)).length;
  return (
    4 * sharedWordCount -
    words.length -
    otherWords.length +
    (first.directory.packageRoot === second.directory.packageRoot ? 100 : 0)
  );
}

/** Returns a pattern for the paths at which a first test of the source file `seed` could be created. */
export function getNewTestPatterns(repository: Repository, seed: FileNode): PatternWithReason[] {
  const template = TEST_NAME_TEMPLATES.find(([extensions]) => extensions.test(seed.extension))?.[1];
  const stem = getFileName(seed.path).replace(/\.[^.]*$/, "");
  if (seed.kind !== "source" || !template || !/^[\p{L}\d_.-]+$/u.test(stem)) return [];
  const name = template.replaceAll("NAME", stem);
  const createPatternUnder = (directory: string, glob: string): string =>
    directory === "" ? joinRelativePath(".", glob) : createLiteralPattern(`${directory}/`) + glob;
  const packagePattern = createPatternUnder(seed.directory.packageRoot, `**/${name}`);
  // An existing file that matches `packagePattern` tests a different source file, so restrict the pattern to the
  // directory of `seed`.
  const matchesPath = compilePatterns([packagePattern]);
  const hasExistingMatch = repository.files.some(({ path }) => path.includes(stem) && matchesPath(path));
  return [
    {
      pattern: hasExistingMatch ? createPatternUnder(seed.directory.path, name) : packagePattern,
      reason: `a new test of ${getDisplayName(seed.path)}`,
    },
  ];
}
