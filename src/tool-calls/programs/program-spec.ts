import type { WriteOptions } from "../file-system-view.ts";
import { getNameSet, type ParsedOptions, parseOptions } from "./options.ts";
import type { ProgramAnalyzer, ProgramTable } from "./program.ts";

/** Declares which arguments of a program are the paths that it writes. Option lists are space-separated. */
export interface ProgramSpec extends WriteOptions {
  /** The options that take a value, in addition to `outputFileOptions` and `outputDirectoryOptions`. */
  valueOptions?: string;
  /** Selects the operands that the program writes. */
  writtenOperands?: "all" | "first" | "last" | "second" | "after-first";
  /** If set, `writtenOperands` applies only when one of these flags is present. */
  writeFlags?: string;
  /** The flags that disable all writes. */
  readOnlyFlags?: string;
  /** The flags that make a write to a directory operand recursive. */
  recursiveFlags?: string;
  /** The options whose value is an output file. */
  outputFileOptions?: string;
  /** The options whose value is an output directory. */
  outputDirectoryOptions?: string;
  /** True if the program may also write files that its arguments do not specify. */
  opaque?: boolean;
}

export function createSpecAnalyzers(specs: Record<string, ProgramSpec>): ProgramTable {
  return Object.fromEntries(Object.entries(specs).map(([names, spec]) => [names, createSpecAnalyzer(spec)]));
}

export function createSpecAnalyzer(spec: ProgramSpec): ProgramAnalyzer {
  const {
    writeFlags,
    readOnlyFlags = "",
    outputFileOptions = "",
    outputDirectoryOptions = "",
    recursiveFlags = "",
  } = spec;
  const valueOptions = `${spec.valueOptions ?? ""} ${outputFileOptions} ${outputDirectoryOptions}`;
  return ({ args, files }) => {
    const options = parseOptions(args, valueOptions);
    if (options.hasOption(readOnlyFlags) || hasHelpOption(options)) return;
    if (spec.opaque) files.markOpaque();
    for (const name of options.getValues(outputFileOptions)) if (name !== "-") files.recordWrite(name);
    for (const name of options.getValues(outputDirectoryOptions)) files.recordWritesInDirectory(name);
    if (writeFlags !== undefined && !options.hasOption(writeFlags)) return;
    const writeOptions = { ...spec, recursive: spec.recursive || options.hasOption(recursiveFlags) };
    for (const name of selectOperands(options.operands, spec.writtenOperands))
      if (name !== "-") files.recordWrite(name, writeOptions);
  };
}

export function hasHelpOption(options: ParsedOptions): boolean {
  return options.hasOption("--help --version");
}

/**
 * Creates an analyzer that dispatches on the first operand. A subcommand that is not in `subcommands` is passed to
 * `fallbackAnalyzer`, or marks the call as opaque if there is none.
 */
export function createSubcommandAnalyzer(
  subcommands: ProgramTable,
  fallbackAnalyzer?: ProgramAnalyzer,
): ProgramAnalyzer {
  return (call) => {
    const index = call.args.findIndex((arg) => !/^[-+]/.test(arg));
    const name = call.args[index] ?? "";
    const matchedNames = name ? Object.keys(subcommands).find((names) => getNameSet(names).has(name)) : undefined;
    if (matchedNames !== undefined)
      return subcommands[matchedNames]?.({ ...call, args: call.args.toSpliced(index, 1) });
    return fallbackAnalyzer ? fallbackAnalyzer(call) : call.files.markOpaque();
  };
}

function selectOperands(operands: string[], selector: ProgramSpec["writtenOperands"]): string[] {
  switch (selector) {
    case "all":
      return operands;
    case "first":
      return operands.slice(0, 1);
    case "second":
      return operands.slice(1, 2);
    case "after-first":
      return operands.slice(1);
    case "last":
      return operands.slice(1).slice(-1);
    default:
      return [];
  }
}
