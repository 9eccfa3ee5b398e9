/**
 * Audits the files of a run from the cache or on several threads, with the results of a sequential audit. Groups are
 * independent, except that a response counts only in the first file that has it. So each group is audited under an
 * estimate of its copied responses, and the few whose estimate proves wrong are audited again.
 */
import { statSync } from "node:fs";
import { availableParallelism } from "node:os";
import type { Worker } from "node:worker_threads";
import { createInputValidator } from "../../system/input-recorder.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import { claimResponses, createAgentFileFinder, createResponseClaimer } from "../response-claims.ts";
import type { BatchSettings, FileResult, GroupTask } from "./batch-data.ts";
import type { GroupAuditor } from "./group-auditor.ts";
import { groupFiles, readSessionHeader, type SessionHeader, sortParentsFirst } from "./group-files.ts";
import { type CacheEntry, limitCacheSize, ResultCache } from "./result-cache.ts";
import { ThreadPool } from "./thread-pool.ts";

export interface BatchOptions {
  /** Starts a thread that runs worker.ts. Without it, only the main thread works. */
  createWorker?(settings: BatchSettings): Worker;
  /** The number of threads, including the main one. By default it depends on the size of the input. */
  threadCount?: number;
  /** Receives the transcripts that are about to be read. */
  onRead?(files: string[]): void;
}

/** A thread has to load and optimize the code again, which takes as long as auditing about half of this many bytes. */
const MIN_BYTES_PER_THREAD = 40 * 2 ** 20;
/** Each thread has its own heap, so this bounds the memory on a machine with many cores. */
const MAX_DEFAULT_THREAD_COUNT = 4;

/**
 * Returns the files of `settings` with subagent transcripts last, and the result of each. A span file has no result.
 */
export async function auditBatch(
  settings: BatchSettings,
  { createWorker, threadCount, onRead }: BatchOptions = {},
): Promise<[file: string, result: FileResult | undefined][]> {
  const { files } = settings;
  const cache = settings.cache && new ResultCache(settings.cache, settings);
  const entries = cache?.readEntries(files) ?? [];
  const validEntries = selectValidEntries(entries, files);
  const headers = new Map<string, SessionHeader>(
    validEntries.flatMap(({ results }) => results.map(({ file, audit }) => [file, audit ?? {}])),
  );

  // Workers start before the headers are read, so that the two overlap.
  const uncachedFiles = files.filter((file) => !headers.has(file));
  using pool = new ThreadPool<GroupTask, FileResult[]>();
  const workerCount = Math.min(threadCount ?? chooseThreadCount(uncachedFiles), uncachedFiles.length) - 1;
  for (let index = 0; createWorker && index < workerCount; index++)
    runIgnoringErrors(() => pool.addWorker(createWorker(settings)));
  for (const file of uncachedFiles) {
    const header = await readSessionHeader(file);
    if (header) headers.set(file, header);
  }
  const sortedFiles = sortParentsFirst(files, headers);
  const groups = groupFiles(sortedFiles, headers);

  const resultsByFile = new Map<string, FileResult>();
  const addResults = (results: FileResult[]): void => {
    for (const result of results) resultsByFile.set(result.file, result);
  };
  let auditor: GroupAuditor | undefined;
  const auditGroups = async (selectedGroups: string[][], copyIndexesByFile: Map<string, number[]>): Promise<void> => {
    if (selectedGroups.length === 0) return;
    onRead?.(selectedGroups.flat());
    const tasks = selectedGroups.map((files) => ({
      files,
      copyIndexes: files.map((file) => copyIndexesByFile.get(file)),
    }));
    const groupResults = await pool.runTasks(tasks, async (task) => {
      // The engine is loaded at first use, so that a run without a cache miss does not pay for it.
      auditor ??= new (await import("./group-auditor.ts")).GroupAuditor(settings, workerCount > 0);
      return auditor.auditGroup(task);
    });
    for (const results of groupResults) addResults(results);
  };

  const entriesByGroup = new Map(
    validEntries.map((entry) => [entry.results.map(({ file }) => file).join("\0"), entry]),
  );
  for (const group of groups) addResults(entriesByGroup.get(group.join("\0"))?.results ?? []);
  // A transcript usually changes by growing, so an outdated entry still has its copies.
  const previousResults = entries.flatMap(({ results }) => results);
  const missingGroups = groups.filter((group) => !group.every((file) => resultsByFile.has(file)));
  await auditGroups(missingGroups, new Map(previousResults.map(({ file, copyIndexes }) => [file, copyIndexes])));

  const copyIndexesByFile = findCopies(sortedFiles.flatMap((file) => resultsByFile.get(file) ?? []));
  const isMisestimated = (file: string): boolean =>
    resultsByFile.get(file)?.copyIndexes.join() !== copyIndexesByFile.get(file)?.join();
  await auditGroups(
    groups.filter((group) => group.some(isMisestimated)),
    copyIndexesByFile,
  );

  cache?.removeOrphanedEntries(files);
  if (settings.cache && missingGroups.length > 0) limitCacheSize(settings.cache.directory);
  return sortedFiles.map((file) => [file, resultsByFile.get(file)]);
}

function selectValidEntries(entries: CacheEntry[], files: string[]): CacheEntry[] {
  const areInputsUnchanged = createInputValidator();
  const findAgentFile = createAgentFileFinder(files);
  const fileSet = new Set(files);
  return entries.filter(
    ({ results, agentFiles, inputs }) =>
      results.every(({ file }) => fileSet.has(file)) &&
      agentFiles.entries().every(([agent, file]) => findAgentFile(agent) === file) &&
      areInputsUnchanged(inputs),
  );
}

function chooseThreadCount(files: string[]): number {
  const byteCount = files.reduce((sum, file) => sum + (runIgnoringErrors(() => statSync(file).size) ?? 0), 0);
  return Math.min(Math.floor(byteCount / MIN_BYTES_PER_THREAD), availableParallelism(), MAX_DEFAULT_THREAD_COUNT);
}

/** Returns the correct `copyIndexes` of each file, given the `results` of all files in order. */
function findCopies(results: FileResult[]): Map<string, number[]> {
  const claimResponse = createResponseClaimer();
  return new Map(results.map(({ file, responseKeys }) => [file, claimResponses(claimResponse, responseKeys)]));
}
