/**
 * In code mode, the model calls the single tool `exec` with JavaScript. This module finds the actions of such a script.
 */
import { type JsonObject, toJsonObject, toOptionalString, toStringArray } from "../../util/json-fields.ts";

export interface ScriptAction {
  name: "exec_command" | "apply_patch";
  /** The command line or the patch text. */
  text: string;
  cwd?: string;
  failed?: boolean;
}

/**
 * Matches a comment, or a string literal with its optional key. The closing quotes are optional to prevent rescanning.
 */
const TOKEN =
  /\/\/[^\n]*|(?:["']?\b(cmd|command|workdir)["']?\s{0,20}[:=]\s{0,20})?(String\.raw)?(?:"([^"\\\n]*(?:\\.[^"\\\n]*)*)"?|'([^'\\\n]*(?:\\.[^'\\\n]*)*)'?|`([^`\\]*(?:\\[\s\S][^`\\]*)*)`?)/g;
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", r: "\r", "\n": "" };
const MAX_SCRIPT_LENGTH = 1_000_000;

/** Returns the commands and patches that appear as literals in `script`. A denied action has no other record. */
export function extractScriptActions(script: string): ScriptAction[] {
  const actions: ScriptAction[] = [];
  for (const [, key, raw, double, single, template] of script.slice(0, MAX_SCRIPT_LENGTH).matchAll(TOKEN)) {
    const literal = double ?? single ?? template;
    if (literal === undefined) continue;
    const text = raw ? literal : unescapeLiteral(literal);
    const lastAction = actions.at(-1);
    if (/^\s*\*\*\* Begin Patch/.test(text)) actions.push({ name: "apply_patch", text });
    else if (!key || template?.includes("${")) continue;
    else if (key !== "workdir") actions.push({ name: "exec_command", text });
    else if (lastAction?.name === "exec_command") lastAction.cwd ??= text;
  }
  return actions;
}

function unescapeLiteral(literal: string): string {
  return literal.replace(/\\(?:u([\da-f]{4})|([\s\S]))/gi, (_, code: string | undefined, character: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : (ESCAPES[character] ?? character),
  );
}

/** Returns the executed action from `item`, the record that Codex writes when a command or patch completes. */
export function parseCompletedAction(item: JsonObject): ScriptAction | undefined {
  const failed = item.status === "failed" || item.success === false || Boolean(item.exit_code);
  if (item.changes) return { name: "apply_patch", text: buildPatch(toJsonObject(item.changes)), failed };
  const argv = toStringArray(item.command);
  if (argv.length === 0) return undefined;
  const isShellInvocation = /^(?:-l?c|-Command|\/c)$/.test(argv.at(-2) ?? "");
  const text = isShellInvocation
    ? (argv.at(-1) ?? "")
    : argv.map((argument) => `'${argument.replaceAll("'", "'\\''")}'`).join(" ");
  return { name: "exec_command", text, cwd: toFilePath(toOptionalString(item.cwd)), failed };
}

function buildPatch(changes: JsonObject): string {
  const files = Object.entries(changes).map(([path, value]) => {
    const { type, content, move_path, unified_diff } = toJsonObject(value);
    if (type === "delete") return `*** Delete File: ${path}`;
    if (type === "add")
      return `*** Add File: ${path}\n${(toOptionalString(content) ?? "").trimEnd().replace(/^/gm, "+")}`;
    const move = typeof move_path === "string" ? `*** Move to: ${move_path}\n` : "";
    return `*** Update File: ${path}\n${move}${(toOptionalString(unified_diff) ?? "").trimEnd()}`;
  });
  return ["*** Begin Patch", ...files, "*** End Patch"].join("\n");
}

/**
 * Converts a file URL to a path. `fileURLToPath` is not used, because the transcript may come from another platform.
 */
function toFilePath(location: string | undefined): string | undefined {
  if (!location?.startsWith("file://")) return location;
  try {
    return decodeURIComponent(new URL(location).pathname).replace(/^\/(?=[a-z]:)/i, "");
  } catch {
    return undefined;
  }
}

/**
 * Returns the actions of `script`. If `wasHalted`, the action that halted it has no completion record, so it is taken
 * from the source and placed after `executedActions`.
 */
export function resolveScriptActions(
  script: string,
  executedActions: readonly ScriptAction[],
  wasHalted: boolean,
): ScriptAction[] {
  if (executedActions.length > 0 && !wasHalted) return [...executedActions];
  const literalActions = extractScriptActions(script);
  if (executedActions.length === 0) return literalActions;
  const commands = new Set(executedActions.map((action) => action.text));
  let patchCount = executedActions.filter((action) => action.name === "apply_patch").length;
  const haltingAction = literalActions.find(({ name, text }) =>
    name === "apply_patch" ? patchCount-- <= 0 : !commands.has(text),
  );
  return haltingAction ? [...executedActions, haltingAction] : [...executedActions];
}
