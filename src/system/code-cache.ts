import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { makeDirectory } from "./make-directory.ts";

/** The hash of the bundle, defined by the build. V8 validates cached data only against the length of the source. */
declare const BUNDLE_HASH: string;

/**
 * Creates `directory` if it is missing, and returns whether only the current user can access it. Cached code and the
 * daemon's socket are trusted only in such a directory.
 */
export function ensurePrivateDirectory(directory: string): boolean {
  try {
    makeDirectory(directory, 0o700);
    const { uid, mode } = statSync(directory);
    return !process.getuid || (uid === process.getuid() && (mode & 0o077) === 0);
  } catch {
    return false;
  }
}

/**
 * Evaluates a bundle in `dist` with a V8 code cache. Compilation dominates the duration of a short process.
 *
 * `module.enableCompileCache` serializes a module before it runs, so its cache omits lazily compiled functions. This
 * class serializes the script after it has run, and uses one cache file for each kind of invocation.
 */
export class BundleLoader {
  readonly #cacheFilePrefix = `${BUNDLE_HASH}-${process.version}-`;
  readonly #cacheDirectory: string | undefined;
  readonly #invocationKind: string;
  /** `cachedByteCount` is 0 after a cache miss. */
  #loadedBundle: { cachePath: string; script: Script; cachedByteCount: number } | undefined;

  /**
   * @param cacheDirectory The directory of the cache files. Caching is disabled if it is undefined or not private.
   * @param invocationKind The command or hook event. It is part of the cache file name.
   */
  constructor(cacheDirectory?: string, invocationKind = "") {
    this.#cacheDirectory = cacheDirectory && ensurePrivateDirectory(cacheDirectory) ? cacheDirectory : undefined;
    this.#invocationKind = invocationKind;
  }

  /** Makes Node.js cache the code of the packages that the bundle loads with `require`, such as the price table. */
  enablePackageCache(): void {
    if (this.#cacheDirectory)
      process.getBuiltinModule("node:module").enableCompileCache(join(this.#cacheDirectory, "packages"));
  }

  /** Evaluates `dist/${bundleName}.cjs` and returns its exports. */
  loadBundle(bundleName: string): unknown {
    const filename = join(__dirname, `${bundleName}.cjs`);
    const cacheFileName = `${this.#cacheFilePrefix}${this.#invocationKind}-${bundleName}.cache`;
    const cachePath = this.#cacheDirectory && join(this.#cacheDirectory, cacheFileName);
    const cachedData = cachePath && existsSync(cachePath) ? readFileSync(cachePath) : undefined;
    const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData });
    const cachedByteCount = cachedData && !script.cachedDataRejected ? cachedData.length : 0;
    if (cachePath) this.#loadedBundle = { cachePath, script, cachedByteCount };
    const bundleModule = { exports: {} };
    script.runInThisContext()(bundleModule, require);
    return bundleModule.exports;
  }

  /**
   * After a cache miss, writes the cache file and deletes those of other builds and Node.js versions.
   * @param shouldExtend Whether to also replace a valid cache file if this run has compiled more functions than it has.
   */
  saveCodeCache(shouldExtend = false): void {
    if (!this.#cacheDirectory || !this.#loadedBundle) return;
    const { cachePath, script, cachedByteCount } = this.#loadedBundle;
    if (cachedByteCount > 0 && !shouldExtend) return;
    try {
      const cachedData = script.createCachedData();
      if (cachedData.length <= cachedByteCount) return;
      const temporaryPath = `${cachePath}.${process.pid}`;
      writeFileSync(temporaryPath, cachedData, { mode: 0o600 });
      renameSync(temporaryPath, cachePath);
      for (const fileName of readdirSync(this.#cacheDirectory)) {
        const isStale = fileName.includes(".cache") && !fileName.startsWith(this.#cacheFilePrefix);
        if (isStale) rmSync(join(this.#cacheDirectory, fileName), { force: true });
      }
    } catch {
      // The cache is optional: without it, the next process compiles the bundle again.
    }
  }
}
