import { Command, Help, type Option } from "commander";
import { type CommandEntry, registerSubcommands } from "../../src/cli/command-tree.ts";
import { COMMANDS } from "../../src/cli/commands/index.ts";

export const CLI_REFERENCE_PATH = "docs/reference/cli.md";

const INTRODUCTION = `# The \`cg\` command

<!-- Generated from the command definitions by \`npm run generate\`. -->

The exit code is 0 on success, 1 on an error and 2 on a failed gate. \`--json\` prints the result as JSON. A parameter
that several commands share is described under the first of them.`;

const help = new Help();

function listCommandPaths({ subcommands = {} }: Pick<CommandEntry, "subcommands">): string[][] {
  return Object.entries(subcommands).flatMap(([name, entry]) => [
    [name],
    ...listCommandPaths(entry).map((path) => [name, ...path]),
  ]);
}

/** Defines the command at `path` exactly as a run of `cg` does. */
async function loadCommand(path: readonly string[]): Promise<Command> {
  const program = new Command("cg");
  await registerSubcommands(program, { subcommands: COMMANDS }, path);
  return path.reduce((parent, name) => parent.commands.find((child) => child.name() === name) ?? parent, program);
}

/** Returns the text that `addHelpText` appends to the help of `command`. */
function getAppendedHelpText(command: Command): string {
  let output = "";
  command.configureOutput({ writeOut: (text) => (output += text) }).outputHelp();
  return output.slice(command.helpInformation().length).trim();
}

const isSelfExplanatory = ({ long, description }: Option): boolean => long === "--json" && description === "print JSON";

const formatItem = (term: string, description: string): string =>
  `- \`${term}\`: ${description.replace(/"([\w-]+)"/g, "`$1`").replace(/<\w+>/g, "`$&`")}`;

/** Returns the reference page of the CLI. A parameter or a help text that several commands share is described once. */
export async function buildCliReference(): Promise<string> {
  const describedTexts = new Set<string>();
  const isFirstOccurrence = (text: string): boolean => !describedTexts.has(text) && Boolean(describedTexts.add(text));
  const sections = [INTRODUCTION];
  for (const path of listCommandPaths({ subcommands: COMMANDS })) {
    const command = await loadCommand(path);
    const name = ["cg", ...path].join(" ");
    const parameters = [
      ...command.registeredArguments.map((argument) => {
        const term = argument.name() + (argument.variadic ? "..." : "");
        return argument.required ? `<${term}>` : `[${term}]`;
      }),
      ...command.options.map(({ flags }) => `[${flags}]`),
    ];
    const items = [
      ...command.registeredArguments
        .filter(({ description }) => description)
        .map((argument) => formatItem(argument.name(), help.argumentDescription(argument))),
      ...command.options
        .filter((option) => !isSelfExplanatory(option))
        .map((option) => formatItem(option.long ?? option.flags, help.optionDescription(option))),
    ];
    const appendedText = getAppendedHelpText(command);
    sections.push(
      `${"#".repeat(path.length + 1)} ${name}`,
      `${command.description().replace(/^./, (letter) => letter.toUpperCase())}.`,
      parameters.length > 0 ? `\`${[name, ...parameters].join(" ")}\`` : "",
      items.filter(isFirstOccurrence).join("\n"),
      appendedText && isFirstOccurrence(appendedText) ? `\`\`\`text\n${appendedText}\n\`\`\`` : "",
    );
  }
  return `${sections.filter(Boolean).join("\n\n")}\n`;
}
