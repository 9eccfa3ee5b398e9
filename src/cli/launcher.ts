#!/usr/bin/env node
import { join } from "node:path";
import { BundleLoader } from "../system/code-cache.ts";
import { getUserDirectories } from "../system/user-directories.ts";

/** A run with this much CPU time extends the code cache, which a short first run leaves nearly empty. That takes about 20 ms. */
const LONG_RUN_CPU_MICROSECONDS = 1_000_000;

const [command = "", subcommand = ""] = process.argv.slice(2);
const commandName = command === "otel" || command === "scope" ? `${command}-${subcommand}` : command;
// The help text has its own cache, because it compiles few of the functions that its command needs.
const invocationKind = process.argv.includes("--help") || process.argv.includes("-h") ? "help" : commandName;
// `--dry-run` must not write any file, so it disables the code cache.
const cacheDirectory = process.argv.includes("--dry-run") ? undefined : join(getUserDirectories().state, "compiled");
const loader = new BundleLoader(cacheDirectory, /^[a-z-]{1,24}$/.test(invocationKind) ? invocationKind : "");
// After exit code 1 the cache is not saved, because it would lack most functions that a successful run compiles.
process.once(
  "exit",
  (exitCode) => exitCode !== 1 && loader.saveCodeCache(process.cpuUsage().user > LONG_RUN_CPU_MICROSECONDS),
);
loader.enablePackageCache();
loader.loadBundle("cg-main");
