import { BroadcastChannel } from "node:worker_threads";
import { getErrorMessage } from "../../errors.ts";
import { recordInputs } from "../../system/input-recorder.ts";
import { auditTranscript } from "../audit.ts";
import type { ParentRuleHistory } from "../replay.ts";
import {
  type AgentFileFinder,
  claimResponses,
  createAgentFileFinder,
  createResponseClaimer,
} from "../response-claims.ts";
import { ResponseRegistry } from "../response-registry.ts";
import { SecretFilter } from "../secret-filter.ts";
import { TimelineRecorder } from "../timeline.ts";
import type { BatchSettings, FileResult, GroupTask } from "./batch-data.ts";
import { ResultCache } from "./result-cache.ts";

/** Audits groups on one thread, one at a time, and stores their results in the cache. */
export class GroupAuditor {
  readonly #settings: BatchSettings;
  readonly #cache: ResultCache | undefined;
  readonly #findAgentFile: AgentFileFinder;
  /** Lacks the responses of cached groups and of those in progress on other threads, so it gives only an estimate. */
  readonly #claimResponse = createResponseClaimer();
  readonly #secretFilter = new SecretFilter();
  /** Carries the `responseKeys` of each finished file to the other threads. */
  readonly #channel: BroadcastChannel | undefined;
  readonly #receivedKeys: Float64Array[] = [];

  constructor(settings: BatchSettings, hasOtherThreads = false) {
    if (hasOtherThreads) {
      this.#channel = new BroadcastChannel("constraintguard-responses").unref();
      this.#channel.onmessage = ({ data }) => this.#receivedKeys.push(data);
    }
    this.#settings = settings;
    this.#cache = settings.cache && new ResultCache(settings.cache, settings);
    this.#findAgentFile = createAgentFileFinder(settings.files);
  }

  async auditGroup({ files, copyIndexes }: GroupTask): Promise<FileResult[]> {
    // Keys that arrive during a group can belong to a later one, so they are claimed only between groups.
    for (const keys of this.#receivedKeys.splice(0)) claimResponses(this.#claimResponse, keys);
    const agentFiles = new Map<string, string | undefined>();
    const findAgentFile: AgentFileFinder = (agent) => agentFiles.getOrInsertComputed(agent, this.#findAgentFile);
    const parentRuleHistory = files.length > 1 ? new Map() : undefined;
    const auditFiles = async (): Promise<FileResult[]> => {
      const results: FileResult[] = [];
      for (const [index, file] of files.entries())
        results.push(await this.#auditFile(file, copyIndexes[index], findAgentFile, parentRuleHistory));
      return results;
    };
    if (!this.#cache) return auditFiles();

    const { result: results, inputs } = await recordInputs(auditFiles);
    // Paths and names are not masked, because they must identify a file. A result with a secret in one is not stored.
    const hasSecret = (): boolean =>
      this.#secretFilter.hasSecret([results.map(({ audit, warnings }) => [audit, warnings]), inputs]);
    if (inputs && results.every(({ audit }) => audit) && !hasSecret())
      this.#cache.writeEntry({ results, inputs, agentFiles });
    return results;
  }

  async #auditFile(
    file: string,
    knownCopyIndexes: number[] | undefined,
    findAgentFile: AgentFileFinder,
    parentRuleHistory: ParentRuleHistory | undefined,
  ): Promise<FileResult> {
    const { files, harness, project, timeline: timelineForm } = this.#settings;
    const timeline = timelineForm && new TimelineRecorder(timelineForm === "redacted");
    const knownCopies = knownCopyIndexes && new Set(knownCopyIndexes);
    const responseKeys: number[] = [];
    const copyIndexes: number[] = [];
    const warnings: string[] = [];
    const responses = new ResponseRegistry(findAgentFile, (sessionKey, runKey) => {
      const index = responseKeys.push(sessionKey, runKey) / 2 - 1;
      const isNewOnThread = this.#claimResponse(sessionKey, runKey);
      const isCopy = knownCopies ? knownCopies.has(index) : !isNewOnThread;
      if (isCopy) copyIndexes.push(index);
      return !isCopy;
    });
    let outcome: Pick<FileResult, "audit" | "timeline" | "error">;
    try {
      const audit = await auditTranscript(file, {
        harness,
        project,
        parentRuleHistory,
        responses: files.length > 1 ? responses : undefined,
        onWarning: (message) => warnings.push(message),
        onFinding: timeline && ((finding) => timeline.recordFinding(this.#secretFilter.maskFinding(finding))),
      });
      this.#secretFilter.maskText(audit);
      outcome = { audit, timeline: timeline && JSON.stringify(timeline.buildTimeline()) };
    } catch (error) {
      outcome = { error: getErrorMessage(error) };
    }
    const result = { file, ...outcome, warnings, responseKeys: Float64Array.from(responseKeys), copyIndexes };
    this.#channel?.postMessage(result.responseKeys);
    return result;
  }
}
