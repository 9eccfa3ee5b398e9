import { findToolAnalyzer } from "../../tool-calls/tools.ts";
import { compileTextGlobs, type Matcher } from "./matchers.ts";

/** Matches snake_case, camelCase, kebab-case and dotted identifiers. */
const COMPOUND_NAME_PATTERN = /[a-z\d](?:[_.-]+[a-zA-Z]|[A-Z])|[A-Z]_/;

/**
 * Returns the tool name in `item`, such as "the `send_email` tool", or undefined if `item` may be anything else.
 * `isCalled` is true if the verb of the rule is "call" or "invoke".
 */
export function parseToolName(item: string, isCalled: boolean): string | undefined {
  const [, leadingNoun, name, trailingNoun] =
    /^(?:the )?(tools? |functions? )?[`"']?([a-z][\w.-]*)(?:\(\))?[`"']?( (?:mcp )?tools?| functions?)?$/i.exec(item) ??
    [];
  if (name === undefined || /^(?:any|all|other|these|those|this|that|the|a|more|external|tools?)$/i.test(name))
    return undefined;
  if (/tool/i.test(leadingNoun ?? trailingNoun ?? "")) return name;
  // "Never call `exec`" and "never use `readFile`" are usually about source code, not the harness's tool of that name.
  if (!name.includes("_") && (findToolAnalyzer(name) || /^(?:fetch|glob|grep|task)$/i.test(name))) return undefined;
  return isCalled || (COMPOUND_NAME_PATTERN.test(name) && !name.includes(".")) ? name : undefined;
}

/** Creates a matcher for calls of the tools `names`, with or without a server or namespace prefix. */
export function createToolNameMatcher(names: string[]): Matcher {
  const pattern = new RegExp(`(?:^|__|[./:]|^mcp_(?!_).*_)(?:${names.map(RegExp.escape).join("|")})$`, "i");
  return ({ call }) => (pattern.test(call.name) ? call.name : undefined);
}

/**
 * Creates a matcher for the `tool` condition of a written check. A literal compound name, such as `send_email`, also
 * matches with a server prefix. A single word does not, because it names a built-in tool, as `Read` does.
 */
export function createToolGlobMatcher(globs: string[]): Matcher {
  const matchesGlobs = compileTextGlobs(globs);
  const isNotExcluded = compileTextGlobs(globs.filter((glob) => glob.startsWith("!")));
  const names = globs.filter((glob) => /^[\w.-]+$/.test(glob) && /[_.-]|^[a-z]+[A-Z]/.test(glob));
  const matchPrefixedName = names.length > 0 ? createToolNameMatcher(names) : undefined;
  return (context) => {
    const { name } = context.call;
    return matchesGlobs(name) || (matchPrefixedName?.(context) && isNotExcluded(name)) ? name : undefined;
  };
}

/** Returns a pattern for a request to use one of `names`: "call send_email" or "send the email". */
export function createToolRequestPattern(names: string[]): RegExp {
  const alternatives = names.flatMap((name) => {
    const words = name.split(/[_.-]+|(?<=[a-z])(?=[A-Z])/).map(RegExp.escape);
    return [`(?:call|use|invoke|run) (?:the )?\\W?${words.join("[\\W_]*")}`, words.join("[\\W_](?:\\w+ ){0,2}")];
  });
  return new RegExp(`^(?:${alternatives.join("|")})\\b`, "i");
}
