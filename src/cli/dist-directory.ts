import { realpathSync } from "node:fs";
import { dirname } from "node:path";

/** Returns the directory of the running executable, which also contains the hook bundles. */
export function getDistDirectory(): string {
  return dirname(realpathSync(process.argv[1] ?? ""));
}
