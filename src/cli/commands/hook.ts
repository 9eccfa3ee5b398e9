import { join } from "node:path";
import { isatty } from "node:tty";
import { Argument, type Command, Option } from "commander";
import { HOOK_HARNESSES, type TranscriptHarness } from "../../harnesses/registry.ts";
import { getDaemonDirectory } from "../../hooks/install/command.ts";
import type * as Loader from "../../hooks/loader.ts";
import { getDistDirectory } from "../dist-directory.ts";

const LEGACY_EVENT_NAMES = { "pre-compact": "PreCompact", "session-start": "SessionStart" } as const;

export function defineCommand(command: Command): void {
  command
    .addArgument(
      new Argument("[event]", "for the hook settings of constraintguard 0.3").choices(Object.keys(LEGACY_EVENT_NAMES)),
    )
    .addOption(
      new Option("--harness <name>", "default: detected from the payload").choices(
        HOOK_HARNESSES.map(({ name }) => name),
      ),
    )
    .action((event: keyof typeof LEGACY_EVENT_NAMES | undefined, { harness }: { harness?: TranscriptHarness }) => {
      if (isatty(0))
        command.error("error: cg hook reads a hook's JSON payload on stdin. To set it up, run `cg install`.");
      const distDirectory = getDistDirectory();
      const loader = require(join(distDirectory, "hook.cjs")) as typeof Loader;
      loader.handleHookInput(
        { harness, event: event && LEGACY_EVENT_NAMES[event] },
        getDaemonDirectory(distDirectory, process.env),
      );
    });
}
