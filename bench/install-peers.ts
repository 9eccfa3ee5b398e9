import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/**
 * Installs the package `versions` outside the project, because their version ranges conflict with its dependencies.
 * Returns the directory that contains their `node_modules`.
 */
export function installPeers(versions: Record<string, string>): string {
  const directory = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "constraintguard-ci", "bench-peers");
  if (!Object.keys(versions).every((name) => existsSync(join(directory, "node_modules", name)))) {
    const packages = Object.entries(versions).map(([name, version]) => `${name}@${version}`);
    mkdirSync(directory, { recursive: true });
    execFileSync("npm", ["install", "--prefix", directory, "--ignore-scripts", "--loglevel=error", ...packages]);
  }
  return directory;
}
