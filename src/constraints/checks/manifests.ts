/** Compares tool calls with the dependencies that a project declares. Without disk access, none are known. */
import { joinPath } from "../../tool-calls/workspace.ts";
import { toJsonObject } from "../../util/json-fields.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import type { MatchContext } from "./matchers.ts";

const MANIFESTS_BY_PROGRAM: [RegExp, string[]][] = [
  [/^(?:npm|pnpm|yarn|bun)$/, ["package.json"]],
  [/^(?:pip|uv|poetry|pdm|pipenv)$/, ["pyproject.toml", "requirements.txt", "requirements-dev.txt", "Pipfile"]],
  [/^cargo$/, ["Cargo.toml"]],
  [/^go$/, ["go.mod"]],
];
/** Matches the first name on a line, and a quoted name with a version constraint. */
const DECLARATION_PATTERN = /^[ \t]*(?:require )?["']?([\w./-]+)|["']([\w.-]+)(?=[<>=~!^[])/gm;
/** Matches a `"name": "^1.2.3"` entry in serialized tool input, in which quotes are escaped. */
const VERSIONED_ENTRY_PATTERN = /"(@?[\w./-]{1,214})\\{0,3}": ?\\{0,3}"(?:[~^]\d|\d+\.\d+\.\d|latest\\)/g;

function listDeclaredPackages(fileName: string, text: string): string[] {
  if (fileName !== "package.json")
    return Array.from(text.matchAll(DECLARATION_PATTERN), ([, first, quoted]) => (first ?? quoted ?? "").toLowerCase());
  return Object.entries(toJsonObject(runIgnoringErrors(() => JSON.parse(text)))).flatMap(([key, section]) =>
    /dependencies$/i.test(key) ? Object.keys(toJsonObject(section)) : [],
  );
}

/** Returns true if a manifest of `program` declares each of `specifiers`, such as `zod@4` or `httpx>=0.27`. */
export function areDeclaredPackages(
  program: string,
  specifiers: readonly string[],
  { call, effects, workspace }: MatchContext,
): boolean {
  const fileNames = MANIFESTS_BY_PROGRAM.find(([pattern]) => pattern.test(program))?.[1] ?? [];
  const directory = effects.directories?.at(-1) ?? call.cwd ?? workspace.root;
  const declaredNames = fileNames.flatMap((fileName) =>
    listDeclaredPackages(fileName, workspace.disk?.readText(joinPath(fileName, directory, workspace)) ?? ""),
  );
  return specifiers.every((specifier) =>
    declaredNames.includes(specifier.replace(/(?!^)[@<>=~![].*/, "").toLowerCase()),
  );
}

/** Returns a description of the first package that the call writes into an existing package.json that lacks it. */
export function findManifestAddition({ call, effects, workspace }: MatchContext): string | undefined {
  const manifestTexts = effects.writes.flatMap(({ path }) =>
    path.endsWith("/package.json") ? (workspace.disk?.readText(path) ?? []) : [],
  );
  if (manifestTexts.length === 0) return undefined;
  for (const [, name = ""] of JSON.stringify(call.input).matchAll(VERSIONED_ENTRY_PATTERN)) {
    const isPackage = !/^(?:version|node|npm|pnpm|yarn|bun|vscode)$/.test(name);
    if (isPackage && !manifestTexts.some((text) => text.includes(`"${name}"`))) return `${name} in package.json`;
  }
  return undefined;
}
