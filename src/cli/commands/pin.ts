import type { Command } from "commander";
import { pinConstraints } from "../../constraints/pin-block.ts";
import { ConstraintGuardError } from "../../errors.ts";
import { stripControlCharacters } from "../../util/control-characters.ts";
import { parseConstraintSet } from "../constraint-set.ts";
import { getInputName, readInput } from "../input.ts";
import { printWarning } from "../output.ts";

export function defineCommand(command: Command): void {
  command
    .argument("<set>", "a JSON constraint set, such as the output of cg extract, or - for stdin")
    .argument("<context>", "the text to prepend the constraints to, or - for stdin")
    .action(async (setFile: string, contextFile: string) => {
      if (setFile === "-" && contextFile === "-") {
        throw new ConstraintGuardError("invalid_input", "only one of the set and the context can come from stdin");
      }
      const constraints = parseConstraintSet(await readInput(setFile), setFile);
      const pinnedText = pinConstraints(constraints, await readInput(contextFile), {
        onWarning: (message) => printWarning(`${getInputName(contextFile)}: ${message}`),
      });
      // Control characters are stripped only for a TTY. A file or a pipe receives the text unmodified.
      process.stdout.write(process.stdout.isTTY ? stripControlCharacters(pinnedText) : pinnedText);
    });
}
