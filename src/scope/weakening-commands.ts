import type { CallEffects } from "../tool-calls/types.ts";
import type { HarnessConventions } from "../tool-calls/workspace.ts";

const WEAKENING_SUBCOMMAND_PATTERN =
  /^(?:uninstall|scope (?:clear|allow)|rules (?:drop|forget|remove)|config (?:set|unset))(?: |$)/;
const CONTRACT_REPLACEMENT_PATTERN = /^scope init(?: |$)/;
const CLI_PROGRAM_PATTERN = /^(?:cg(?:\.c?js)?|constraintguard)$/;
const PACKAGE_MANAGER_PATTERN = /^(?:npm|pnpm|yarn|bun)$/;
const UNINSTALL_SUBCOMMAND_PATTERN = /^(?:uninstall|remove|rm|un|unlink)$/;

/**
 * Returns the first of `commands` that would disable or weaken ConstraintGuard. `cg scope init` is included only if
 * `hasContract` is true.
 */
export function findWeakeningCommand(
  { commands }: CallEffects,
  hasContract: boolean,
  conventions: HarnessConventions,
): string | undefined {
  for (const { program, args } of commands) {
    const disablingCommand = conventions.findDisablingCommand(program, args);
    if (disablingCommand) return disablingCommand;
    if (
      PACKAGE_MANAGER_PATTERN.test(program) &&
      args.includes("constraintguard") &&
      args.some((arg) => UNINSTALL_SUBCOMMAND_PATTERN.test(arg))
    ) {
      return `${program} remove constraintguard`;
    }
    const isNodeInvocation = program === "node" && /(?:^|\/)cg(?:\.c?js)?$/.test(args[0] ?? "");
    if (!CLI_PROGRAM_PATTERN.test(program) && !isNodeInvocation) continue;
    if (args.some((arg) => arg === "--help" || arg === "-h" || arg === "--dry-run")) continue;
    const argumentText = args.slice(isNodeInvocation ? 1 : 0).join(" ");
    const match =
      WEAKENING_SUBCOMMAND_PATTERN.exec(argumentText) ??
      (hasContract ? CONTRACT_REPLACEMENT_PATTERN.exec(argumentText) : null);
    if (match) return `cg ${match[0].trim()}`;
    if (/^init .*--force/.test(argumentText)) return "cg init --force";
    if (/^install .*--endpoint/.test(argumentText)) return "cg install --endpoint";
  }
  return undefined;
}
