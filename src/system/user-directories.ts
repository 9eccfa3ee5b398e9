import { join, resolve } from "node:path";
import envPaths from "env-paths";

export interface UserDirectories {
  /** The directory that contains config.json. */
  config: string;
  /** The directory that contains the journals, the spool and the log of exported spans. */
  state: string;
}

export function getUserDirectories(env: NodeJS.ProcessEnv = process.env): UserDirectories {
  if (env.CG_HOME) return { config: resolve(env.CG_HOME), state: join(resolve(env.CG_HOME), "state") };
  const { config, log } = envPaths("constraintguard", { suffix: "" });
  return { config, state: log };
}
