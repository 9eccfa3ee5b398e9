export interface ParsedOptions {
  operands: string[];
  /** The index in `operands` of the first operand after `--`. */
  separatorIndex?: number;
  /** Returns true if any of `names` is present. `names` is a space-separated list such as "-o --output". */
  hasOption(names: string): boolean;
  getValues(names: string): string[];
  getValue(names: string): string | undefined;
}

const nameSetCache = new Map<string, Set<string>>();

/**
 * Splits the whitespace-separated `nameList` into a set. The cache is unbounded, so `nameList` must not be user input.
 */
export function getNameSet(nameList: string): Set<string> {
  let names = nameSetCache.get(nameList);
  if (!names) {
    names = new Set(nameList.split(/\s+/));
    nameSetCache.set(nameList, names);
  }
  return names;
}

/**
 * Parses `args` as getopt does. `valueOptions` lists the options that take a value: an entry such as `-i?` accepts only
 * an attached value, and `-long` declares that long options have a single dash. If `stopAtFirstOperand` is true, all
 * arguments after the first operand are operands.
 */
export function parseOptions(args: string[], valueOptions = "", stopAtFirstOperand = false): ParsedOptions {
  const valueOptionNames = getNameSet(valueOptions);
  const parsedOptions: [name: string, value: string | undefined][] = [];
  const operands: string[] = [];
  let separatorIndex: number | undefined;
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] ?? "";
    if (separatorIndex !== undefined || (stopAtFirstOperand && operands.length > 0) || arg[0] !== "-" || arg === "-") {
      operands.push(arg);
    } else if (arg === "--") {
      separatorIndex = operands.length;
    } else if (arg[1] === "-" || valueOptionNames.has("-long")) {
      const equalsIndex = arg.indexOf("=");
      if (equalsIndex > 0) parsedOptions.push([arg.slice(0, equalsIndex), arg.slice(equalsIndex + 1)]);
      else parsedOptions.push([arg, valueOptionNames.has(arg) ? args[++index] : undefined]);
    } else {
      for (let characterIndex = 1; characterIndex < arg.length; characterIndex++) {
        const name = `-${arg[characterIndex]}`;
        const requiresValue = valueOptionNames.has(name);
        const acceptsValue = requiresValue || valueOptionNames.has(`${name}?`);
        parsedOptions.push([
          name,
          acceptsValue ? arg.slice(characterIndex + 1) || (requiresValue ? args[++index] : "") : undefined,
        ]);
        if (acceptsValue) break;
      }
    }
  }
  const getValues = (names: string): string[] =>
    parsedOptions.flatMap(([name, value]) => (value !== undefined && getNameSet(names).has(name) ? value : []));
  return {
    operands,
    separatorIndex,
    hasOption: (names) => parsedOptions.some(([name, value]) => getNameSet(names).has(name) && value !== "false"),
    getValues,
    getValue: (names) => getValues(names).at(-1),
  };
}
