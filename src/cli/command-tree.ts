import type { Command } from "commander";

/** A module that adds the arguments, options and action of one command. */
export interface CommandModule {
  defineCommand(command: Command): void;
}

export interface CommandEntry {
  summary: string;
  /** Imports the module of the command. A group that has no options or help text of its own omits it. */
  loadModule?: () => Promise<CommandModule>;
  subcommands?: CommandTable;
  /** The key of `subcommands` that runs if the command line specifies none. */
  defaultSubcommand?: string;
}

export type CommandTable = Record<string, CommandEntry>;

/**
 * Adds the `subcommands` of an entry to `parent`, recursively. Only the modules of the commands that `args` select are
 * imported. The other commands get a name and a summary, which is sufficient for help output and for suggestions.
 */
export async function registerSubcommands(
  parent: Command,
  { subcommands = {}, defaultSubcommand }: Pick<CommandEntry, "subcommands" | "defaultSubcommand">,
  args: readonly string[],
): Promise<void> {
  // `help NAME` prints the options of NAME, so it requires the same module as `NAME`.
  const [firstArg = "", ...remainingArgs] = args.filter((arg) => arg !== "help" && arg !== "--");
  const selectedName = Object.hasOwn(subcommands, firstArg) ? firstArg : defaultSubcommand;
  for (const [name, entry] of Object.entries(subcommands)) {
    const command = parent.command(name, { isDefault: name === defaultSubcommand }).description(entry.summary);
    if (name !== selectedName) continue;
    (await entry.loadModule?.())?.defineCommand(command);
    await registerSubcommands(command, entry, remainingArgs);
  }
}
