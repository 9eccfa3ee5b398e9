import type { ToolCall } from "../events.ts";
import { analyzeCall } from "./analyze-call.ts";
import { type CallAccess, classifyPurpose, getReadSelection } from "./call-purpose.ts";
import { findToolAnalyzer, UNANALYZED_KEYS } from "./tools.ts";
import type { CallEffects } from "./types.ts";
import { getParentDirectory, toProjectPath, type Workspace } from "./workspace.ts";

export interface CallAnalysis {
  effects: CallEffects;
  access: CallAccess;
}

/** Bounds the size of a journal entry. A change to a further file is still detected from the lines of its next read. */
const MAX_WRITTEN_PATH_COUNT = 100;
/** A full cache is cleared, because maintaining an order of use costs more than the additional misses. */
const MAX_CACHE_ENTRY_COUNT = 2000;
const MAX_CACHE_KEY_LENGTH = 4000;
const cacheByWorkspace = new WeakMap<Workspace, Map<string, CallAnalysis>>();

/** Returns the effects of `call` and their summary. The result may be cached, so callers must not mutate it. */
export function getCallAnalysis(call: ToolCall, workspace: Workspace): CallAnalysis {
  const cacheKey = createCacheKey(call, workspace);
  if (cacheKey === undefined || cacheKey.length > MAX_CACHE_KEY_LENGTH) return createCallAnalysis(call, workspace);
  const cache = cacheByWorkspace.get(workspace) ?? cacheByWorkspace.getOrInsert(workspace, new Map());
  let analysis = cache.get(cacheKey);
  if (!analysis) {
    analysis = createCallAnalysis(call, workspace);
    if (cache.size >= MAX_CACHE_ENTRY_COUNT) cache.clear();
    cache.set(cacheKey, analysis);
  }
  return analysis;
}

/** Returns undefined if the analysis depends on the disk, or if `input` contains a nested object. */
function createCacheKey({ name, input, cwd }: ToolCall, { disk }: Workspace): string | undefined {
  if (!findToolAnalyzer(name)) return `\0${name}`;
  if (disk || Array.isArray(input)) return undefined;
  const fields = (typeof input === "object" && input !== null ? input : { "": input }) as Record<string, unknown>;
  let cacheKey = `${name.length}\0${name}\0${cwd}`;
  for (const field in fields) {
    if (UNANALYZED_KEYS.has(field)) continue;
    const value = fields[field];
    const isStringArray = Array.isArray(value) && value.every((word) => typeof word === "string");
    if (!isStringArray && (typeof value === "object" || typeof value === "symbol")) return undefined;
    const text = isStringArray ? JSON.stringify(value) : `${value}`;
    cacheKey += `\0${field}\0${typeof value}${text.length}\0${text}`;
  }
  return cacheKey;
}

function createCallAnalysis(call: ToolCall, workspace: Workspace): CallAnalysis {
  const effects = analyzeCall(call, workspace);
  const { reads, writes, commands } = effects;
  const access: CallAccess = {
    opaque: effects.opaque,
    reads: reads.map((path) => toProjectPath(path, workspace)),
    writes: writes.length > 0,
    runsCommands: commands.length > 0,
    writtenPaths: getWrittenPaths(effects, workspace),
    directories: listDirectories(effects),
    startsBackgroundJob: effects.startsBackgroundJob,
    purpose: classifyPurpose(call, effects),
    selection: reads.length > 0 ? getReadSelection(call, effects) : undefined,
  };
  return { effects, access };
}

function getWrittenPaths({ writes }: CallEffects, workspace: Workspace): string[] | undefined {
  if (writes.length === 0) return undefined;
  return writes.slice(0, MAX_WRITTEN_PATH_COUNT).map(({ path }) => toProjectPath(path, workspace));
}

function listDirectories({ directories, writes }: CallEffects): string[] | undefined {
  if (writes.length <= MAX_WRITTEN_PATH_COUNT) return directories;
  const parentDirectories = writes.slice(MAX_WRITTEN_PATH_COUNT).map(({ path }) => getParentDirectory(path));
  return [...new Set([...(directories ?? []), ...parentDirectories])];
}
