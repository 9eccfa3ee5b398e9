import { LRUCache } from "lru-cache";
import { HARNESS_DEFINITIONS } from "../../harnesses/registry.ts";
import { loadProject, type Project } from "../../project/project.ts";
import { getFileSignature } from "../../system/file-signature.ts";
import { Journal } from "./journal.ts";
import { JournaledSession } from "./journaled-session.ts";

const MAX_CACHE_ENTRY_COUNT = 32;
/** A cached project expires because it also depends on symbolic links and worktrees, which the signature omits. */
const PROJECT_TTL_MS = 5000;
/** The environment variables that affect the result of `loadProject`. */
const PROJECT_VARIABLES = [
  "HOME",
  "TMPDIR",
  "CG_HOME",
  ...HARNESS_DEFINITIONS.flatMap(({ config }) => config?.homeVariable ?? []),
];

/** Caches sessions and projects between the hook invocations of one process. Every entry can be reloaded from disk. */
export class HookCache {
  /** Undefined outside the daemon, where a process handles one hook and need not load `lru-cache`. */
  readonly #sessions: LRUCache<string, JournaledSession> | undefined;
  readonly #projects: LRUCache<string, { project: Project; signature: string; loadTime: number }> | undefined;

  constructor(isDaemon: boolean) {
    if (!isDaemon) return;
    this.#sessions = new LRUCache({ max: MAX_CACHE_ENTRY_COUNT });
    this.#projects = new LRUCache({ max: MAX_CACHE_ENTRY_COUNT });
  }

  /** Returns the session stored in `directory`. Outside the daemon, `allowsPartial` selects a partial session. */
  getSession(directory: string, allowsPartial: boolean): JournaledSession {
    const session =
      this.#sessions?.get(directory) ?? new JournaledSession(new Journal(directory), allowsPartial && !this.#sessions);
    this.#sessions?.set(directory, session);
    return session;
  }

  /** Evicts `session`. Call this if its in-memory changes will not be committed. */
  evictSession(session: JournaledSession): void {
    this.#sessions?.delete(session.journal.directory);
  }

  getProject(directory: string, env: NodeJS.ProcessEnv): Project {
    if (!this.#projects) return loadProject(directory, env);
    const key = JSON.stringify([directory, PROJECT_VARIABLES.map((name) => env[name])]);
    const now = Date.now();
    const cached = this.#projects.get(key);
    // The signature is computed before `loadProject`, so that the next call detects a change made during loading.
    const signature =
      cached?.project.sources.map((file) => getFileSignature(file, { followSymlinks: true })).join() ?? "";
    if (cached?.signature === signature && now - cached.loadTime < PROJECT_TTL_MS) return cached.project;
    const project = loadProject(directory, env);
    this.#projects.set(key, { project, signature, loadTime: now });
    return project;
  }
}
