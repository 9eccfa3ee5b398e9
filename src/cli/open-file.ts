import { once } from "node:events";
import { pathToFileURL } from "node:url";
import { getErrorMessage } from "../errors.ts";
import { printWarning } from "./output.ts";

/** Starts the platform's default application for `file`, and prints a warning if it cannot be started. */
export async function openFile(file: string): Promise<void> {
  try {
    const { default: open } = await import("open");
    const subprocess = await open(pathToFileURL(file).href);
    if (subprocess.pid === undefined) await once(subprocess, "spawn");
  } catch (error) {
    printWarning(`could not open ${file}: ${getErrorMessage(error)}`);
  }
}
