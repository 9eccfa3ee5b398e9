import { Command } from "commander";
import { getErrorMessage } from "../errors.ts";
import { enforceRetention } from "../hooks/state/retention.ts";
import { getUserDirectories } from "../system/user-directories.ts";
import { stripControlCharacters } from "../util/control-characters.ts";
import { VERSION } from "../version.ts";
import { registerSubcommands } from "./command-tree.ts";
import { COMMANDS } from "./commands/index.ts";

async function runProgram(): Promise<void> {
  // `EPIPE` means that the consumer, such as `head`, closed the pipe early, which is not an error.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? undefined : 1));
  }
  const program = new Command("cg")
    .description("See the rules your agent loses, the context it wastes and the files it should not touch.")
    .version(VERSION)
    .addHelpText("after", "\nExit codes: 0 success, 1 error, 2 failed gate.");
  const args = process.argv.slice(2);
  // `cg hook` can run before a tool call, which must not wait, and `--dry-run` must not change any file.
  if (args[0] !== "hook" && !args.includes("--dry-run")) {
    process.once("exit", () => enforceRetention(getUserDirectories().state));
  }
  await registerSubcommands(program, { subcommands: COMMANDS }, args);
  if (args.length === 0) program.outputHelp();
  else await program.parseAsync();
}

// `createAuditWorker` starts this bundle on a worker thread.
const isAuditWorker = process.argv[2] === "audit" && !process.getBuiltinModule("node:worker_threads").isMainThread;
if (isAuditWorker) void import("../audit/batch/worker.ts");
else
  runProgram().catch((error: unknown) => {
    process.stderr.write(`error: ${stripControlCharacters(getErrorMessage(error))}\n`);
    process.exitCode = 1;
  });
