import { basename } from "node:path";
import { IdHashSet } from "../transcripts/id-hash-set.ts";

/**
 * Claims a model response, and returns true if it had not been claimed. `sessionKey` identifies it within its session,
 * and `runKey` across sessions. Both are hashes, and `runKey` is 0 if there is none.
 */
export type ResponseClaimer = (sessionKey: number, runKey: number) => boolean;

/** Returns the transcript of the subagent `agent`, if it is one of the files of the run. */
export type AgentFileFinder = (agent: string) => string | undefined;

export function createResponseClaimer(): ResponseClaimer {
  const claimedKeys = new IdHashSet();
  return (sessionKey, runKey) => {
    const isNewInSession = claimedKeys.addHash(sessionKey);
    const isNewInRun = runKey === 0 || claimedKeys.addHash(runKey);
    return isNewInSession && isNewInRun;
  };
}

/** Claims each response in `responseKeys`, a list of key pairs, and returns the indexes of those already claimed. */
export function claimResponses(claimResponse: ResponseClaimer, responseKeys: Float64Array): number[] {
  const copyIndexes: number[] = [];
  for (let offset = 0; offset < responseKeys.length; offset += 2)
    if (!claimResponse(responseKeys[offset] ?? 0, responseKeys[offset + 1] ?? 0)) copyIndexes.push(offset / 2);
  return copyIndexes;
}

/** `files` are all transcripts of the run. The last segment of a subagent's file name is that of the subagent's id. */
export function createAgentFileFinder(files: readonly string[]): AgentFileFinder {
  const getIdSuffix = (name: string): string => name.slice(name.lastIndexOf("-") + 1);
  const filesByIdSuffix = new Map(files.map((file) => [getIdSuffix(basename(file).replace(/\..*/, "")), file]));
  return (agent) => filesByIdSuffix.get(getIdSuffix(agent));
}
