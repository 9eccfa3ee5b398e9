import { countInputTokens } from "../budget/cost/usage.ts";
import type { AgentEvent, ModelCallEvent } from "../events.ts";
import { followTranscript, type Transcript } from "../transcripts/transcript.ts";
import { hashToInt53 } from "../util/hashes.ts";
import { runIgnoringErrors } from "../util/try.ts";
import type { AgentFileFinder, ResponseClaimer } from "./response-claims.ts";

/** Assigns each model response to one transcript of a run, because forks, resumes and subagents repeat responses. */
export class ResponseRegistry {
  readonly #findAgentFile: AgentFileFinder;
  readonly #claimKeys: ResponseClaimer;

  constructor(findAgentFile: AgentFileFinder, claimKeys: ResponseClaimer) {
    this.#findAgentFile = findAgentFile;
    this.#claimKeys = claimKeys;
  }

  /**
   * Returns a function that maps each event of `transcript` to the event to replay. It marks a response that an earlier
   * transcript had as a copy, and drops a subagent's response that the subagent's own transcript has.
   */
  createFilter(transcript: Transcript): (event: AgentEvent) => AgentEvent | undefined {
    const responseIdsByAgent = new Map<string, Set<string | undefined>>();
    const readResponseIds = (agent: string): Set<string | undefined> => this.#readResponseIds(agent, transcript);
    return (event) => {
      if (event.type !== "model_call" || !event.id) return event;
      const { agent, id } = event;
      if (agent !== undefined && responseIdsByAgent.getOrInsertComputed(agent, readResponseIds).has(id))
        return undefined;
      return this.#claimResponse(event, transcript) ? event : { ...event, isCopy: true };
    };
  }

  /** Returns true if no transcript has claimed `response`. Some gateways reuse ids, so unrelated sessions also compare usage. */
  #claimResponse({ id, usage }: ModelCallEvent, transcript: Transcript): boolean {
    const sessionKey = hashToInt53(`${id} in ${transcript.parent ?? transcript.id}`);
    return this.#claimKeys(sessionKey, usage ? hashToInt53(`${id} of ${countInputTokens(usage)}`) : 0);
  }

  #readResponseIds(agent: string, { file: currentFile, harness }: Transcript): Set<string | undefined> {
    const ids = new Set<string | undefined>();
    const file = this.#findAgentFile(agent);
    if (file === undefined || file === currentFile) return ids;
    const collectId = (event: AgentEvent): void => {
      if (event.type === "model_call" && event.agent === undefined) ids.add(event.id);
    };
    // An unreadable file is reported when its own replay fails.
    runIgnoringErrors(() => followTranscript(file, harness, undefined, collectId, { idle: true }));
    return ids;
  }
}
