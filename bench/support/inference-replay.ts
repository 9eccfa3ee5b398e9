import { execFileSync } from "node:child_process";
import { loadProject } from "../../src/project/project.ts";
import { locateTaskFiles } from "../../src/scope/inference/locate.ts";
import { getDirectoryPath, getFileKind } from "../../src/scope/inference/paths.ts";
import { Repository } from "../../src/scope/inference/repository.ts";
import { inferTaskType } from "../../src/scope/inference/task-type.ts";
import { ZoneClassifier } from "../../src/scope/zones.ts";
import { draftContract } from "../../src/scope-history/draft.ts";
import { readGitHistory } from "../../src/scope-history/git-history.ts";
import { parsePathArgument } from "../../src/scope-history/path-argument.ts";
import { createFileReader, listProjectFiles } from "../../src/scope-history/project-files.ts";

interface PastCommit {
  hash: string;
  subject: string;
  files: string[];
}

const MAX_COMMIT_FILES = 20;
const UNRELATED_PATHS_PER_COMMIT = 40;
const BASELINE_COUPLING = 0.3;

/**
 * Replays the latest commits of 2 to 20 files that change a source file. Each is evaluated against the contract that
 * `cg scope init --files` writes in a checkout of its parent, for its most-changed source file. The original `HEAD` is
 * restored afterward.
 */
export function replayRepository(root: string, count: number) {
  const runGit = (...args: string[]) =>
    execFileSync("git", ["-c", "core.quotePath=false", ...args], { cwd: root, encoding: "utf8", maxBuffer: 2 ** 30 });
  const head = runGit("rev-parse", "HEAD").trim();
  const log = runGit("log", "--no-merges", "--min-parents=1", "--no-renames", "--name-only", "--format=%x00%H %s");
  const commits = log
    .split("\0")
    .slice(1)
    .map((block): PastCommit => {
      const [header, ...files] = block.split("\n").filter(Boolean);
      return { hash: header.slice(0, header.indexOf(" ")), subject: header.slice(header.indexOf(" ") + 1), files };
    });
  const small = commits.filter(({ files }) => files.length > 0 && files.length <= MAX_COMMIT_FILES);
  const sampledCommits: (PastCommit & { seed: string })[] = [];
  for (const commit of small) {
    if (sampledCommits.length === count) break;
    if (commit.files.length < 2 || !commit.files.some((path) => getFileKind(path) === "source")) continue;
    const [seed] = runGit("show", "--numstat", "--no-renames", "--diff-filter=d", "--format=", commit.hash)
      .split("\n")
      .map((line) => line.split("\t"))
      .filter(([, , path]) => path && getFileKind(path) === "source")
      .sort((a, b) => Number(b[0]) + Number(b[1]) - Number(a[0]) - Number(a[1]));
    if (seed) sampledCommits.push({ ...commit, seed: seed[2] });
  }
  if (sampledCommits.length === 0)
    throw new Error("a repository has no commit that changes a source file and another file");
  const period = small.slice(0, small.findIndex(({ hash }) => hash === sampledCommits.at(-1)?.hash) + 1);

  let state = 1;
  const pickRandom = <T>(list: T[]): T => {
    state = (state * 16807) % 0x7fffffff;
    return list[state % list.length];
  };
  const outcomesByName = new Map<string, boolean[]>();
  const recordOutcomes = (name: string, ...outcomes: boolean[]) =>
    outcomesByName.set(name, [...(outcomesByName.get(name) ?? []), ...outcomes]);
  let patterns = 0;
  for (const commit of sampledCommits) {
    runGit("checkout", "--quiet", "--force", "--detach", `${commit.hash}^`);
    const project = loadProject(root);
    const named = [parsePathArgument(commit.seed, root, project.workspace)];
    const contract = draftContract(project, { named, learned: [] }, () => {});
    patterns += (contract.allowedPaths?.length ?? 0) + (contract.softAllowedPaths?.length ?? 0);
    const zones = new ZoneClassifier(contract, undefined, project.workspace);
    const isFlagged = (path: string) =>
      !["allowed", "soft"].includes(zones.classifyPath(`${root}/${path}`)?.zone ?? "allowed");
    const earlier = new Set(runGit("rev-list", "HEAD").split("\n"));
    const isFlaggedByBaseline = createBaselinePredicate(
      commit.seed,
      small.filter(({ hash }) => earlier.has(hash)),
    );

    const files = listProjectFiles(root);
    const present = new Set(files);
    const isInCommit = (path: string) => commit.files.includes(path);
    const sampleUnrelatedPaths = (pickPath: () => string | undefined) =>
      Array.from({ length: UNRELATED_PATHS_PER_COMMIT }, pickPath).filter(
        (path): path is string => path !== undefined && !isInCommit(path),
      );
    const unrelated = sampleUnrelatedPaths(() => {
      const other = pickRandom(period).files;
      return other.some(isInCommit) ? undefined : pickRandom(other.filter((path) => present.has(path)));
    });
    recordOutcomes("flagged", commit.files.some(isFlagged));
    recordOutcomes("baseline flagged", commit.files.some(isFlaggedByBaseline));
    recordOutcomes("caught", ...unrelated.map(isFlagged));
    recordOutcomes("baseline caught", ...unrelated.map(isFlaggedByBaseline));
    recordOutcomes(
      "caught, any source commit",
      ...sampleUnrelatedPaths(() => pickRandom(pickRandom(sampledCommits).files)).map(isFlagged),
    );
    recordOutcomes("caught, any file", ...sampleUnrelatedPaths(() => pickRandom(files)).map(isFlagged));

    if (sampledCommits.indexOf(commit) % 2) continue;
    const repository = new Repository(files, readGitHistory(root));
    const found = locateTaskFiles(
      repository,
      commit.subject,
      inferTaskType(commit.subject),
      createFileReader(root),
      () => true,
    );
    recordOutcomes(
      "--task finds a file",
      found.some(({ path }) => isInCommit(path)),
    );
  }
  runGit("checkout", "--quiet", "--force", "--detach", head);

  const getTrueOutcomeRate = (name: string) =>
    (outcomesByName.get(name)?.filter(Boolean).length ?? 0) / (outcomesByName.get(name)?.length ?? 1);
  const row = {
    commits: sampledCommits.length,
    ratio: Number((getTrueOutcomeRate("flagged") / getTrueOutcomeRate("baseline flagged")).toFixed(2)),
    ...Object.fromEntries(
      [...outcomesByName.keys()].map((name) => [`${name} (%)`, Math.round(100 * getTrueOutcomeRate(name))]),
    ),
    patterns: Math.round(patterns / sampledCommits.length),
  };
  return { row, newest: sampledCommits[0] };
}

/** The baseline allows the directory of `seed`, and each file whose co-changes / max(changes) is at least 0.3. */
function createBaselinePredicate(seed: string, history: PastCommit[]) {
  const withSeed = history.filter(({ files }) => files.includes(seed));
  const countChanges = (commits: PastCommit[], path: string) =>
    commits.filter(({ files }) => files.includes(path)).length;
  return (path: string) => {
    if (getDirectoryPath(path) === getDirectoryPath(seed)) return false;
    const together = countChanges(withSeed, path);
    return together === 0 || together / Math.max(withSeed.length, countChanges(history, path)) < BASELINE_COUPLING;
  };
}
