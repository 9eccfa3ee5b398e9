import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { repositoryRoot } from "./support/cli.ts";

const IMPORT_STATEMENT = /^(?:import|export) (type )?[^;=]*?from "([^"]+)";|(?:import|getBuiltinModule)\("([^"]+)"\)/gm;
const PROJECT_MODULE = /^(src|instrumentation|exporters)\//;

const sourceByFile = new Map(
  ["src", "instrumentation", "exporters"]
    .flatMap((directory) =>
      readdirSync(join(repositoryRoot, directory), { recursive: true, encoding: "utf8" }).map((file) =>
        join(directory, file),
      ),
    )
    .filter((file) => /\.tsx?$/.test(file))
    .map((file) => [file, readFileSync(join(repositoryRoot, file), "utf8")]),
);

const imports = [...sourceByFile].flatMap(([file, source]) =>
  [...source.matchAll(IMPORT_STATEMENT)].map(([, typeKeyword, staticSpecifier, dynamicSpecifier]) => {
    const specifier = staticSpecifier ?? dynamicSpecifier;
    const target = specifier.startsWith(".") ? join(dirname(file), specifier) : specifier;
    return { file, isTypeOnly: Boolean(typeKeyword), target };
  }),
);

/** Returns the imports in files that match `filePattern` for which `isForbidden` is true. */
function findImports(filePattern: RegExp, isForbidden: (target: string, isTypeOnly: boolean) => boolean) {
  const candidates = imports.filter(({ file }) => filePattern.test(file));
  expect(candidates.length).toBeGreaterThan(0);
  return candidates
    .filter(({ target, isTypeOnly }) => isForbidden(target, isTypeOnly))
    .map(({ file, target }) => `${file} -> ${target}`);
}

/** Returns one cycle for each back edge of a depth-first search over `edges`. */
function findCycles(edges: { file: string; target: string }[]) {
  const edgesByFile = Map.groupBy(edges, ({ file }) => file);
  const finished = new Set<string>();
  const cycles: string[] = [];
  const visitFile = (file: string, stack: string[]) => {
    if (stack.includes(file)) cycles.push([...stack.slice(stack.indexOf(file)), file].join(" -> "));
    else if (!finished.has(file)) {
      for (const { target } of edgesByFile.get(file) ?? []) visitFile(target, [...stack, file]);
      finished.add(file);
    }
  };
  for (const file of edgesByFile.keys()) visitFile(file, []);
  return cycles;
}

test("there is no import cycle, including type-only and dynamic imports", () => {
  expect(findCycles(imports)).toEqual([]);
  const reversedEdge = imports.find(({ target }) => sourceByFile.has(target));
  expect(findCycles([...imports, { file: reversedEdge.target, target: reversedEdge.file }])).not.toEqual([]);
});

test("a harness is named only in its directory, the registry and help text", () => {
  const exemptFiles = [
    /^src\/harnesses\/(?:registry\.ts|[^/]+\/)/,
    // This adapter wraps the SDK that runs Claude Code.
    /^instrumentation\/claude-agent-sdk\//,
    // These word lists recognize how a rule addresses an agent, as in "Claude must never push".
    /^src\/constraints\/(?:.*\/)?lexicon[./]/,
  ];
  // "Claude" and "Gemini" alone also name model families, and "cursor" a position in a file.
  const harnessName =
    /claude[-_ ]?(?:code|config|project)|\.claude\b|claude\.md|codex|gemini[-_ ]?(?:cli|project)|(?<!gcp)\.gemini\b|gemini\.md|copilot|opencode|qwen[-_ ]?(?:code|home|project)|antigravity|\.cursor(?:\/|rules)/i;
  const mentions = [...sourceByFile]
    .filter(([file]) => !exemptFiles.some((pattern) => pattern.test(file)))
    .flatMap(([file, source]) => source.split("\n").map((line, index) => ({ location: `${file}:${index + 1}`, line })))
    .filter(({ line }) => harnessName.test(line))
    .map(({ location }) => location);
  expect(mentions).toEqual([]);
});

test("only the registry imports from a harness's directory, and harnesses do not import hooks", () => {
  const harnessDirectory = /^src\/harnesses\/[^/]+\//;
  const outsideHarnesses = /^(?!src\/harnesses\/(?:registry\.ts|[^/]+\/)|instrumentation\/claude-agent-sdk\/)/;
  expect(findImports(outsideHarnesses, (target) => harnessDirectory.test(target))).toEqual([]);
  expect(findImports(/^src\/harnesses\//, (target) => target.startsWith("src/hooks/"))).toEqual([]);
});

test.each(["constraints", "budget", "scope", "tool-calls"])(
  "%s imports only util, tool-calls and the root types",
  (directory) => {
    const allowed = new RegExp(`^src/(${directory}/|tool-calls/|util/|(events|findings|reports|errors|tokens)\\.ts$)`);
    const isForbidden = (target: string) => PROJECT_MODULE.test(target) && !allowed.test(target);
    expect(findImports(new RegExp(`^src/${directory}/`), isForbidden)).toEqual([]);
  },
);

test("the engine and its dependencies do no I/O", () => {
  const ioModule =
    /^node:(fs|child_process|net|http|os)|^src\/(system|project|transcripts|harnesses|hooks|scope-history|audit|guard|telemetry)\/|^exporters\//;
  const pureModule = /^src\/(engine|constraints|budget|scope|tool-calls|util)\//;
  expect(findImports(pureModule, (target, isTypeOnly) => !isTypeOnly && ioModule.test(target))).toEqual([]);
});

test("nothing imports the CLI, and the audit does not import the report", () => {
  expect(findImports(/^(?!src\/cli\/)/, (target) => target.startsWith("src/cli/"))).toEqual([]);
  expect(findImports(/^src\/audit\//, (target) => target.startsWith("src/report/"))).toEqual([]);
});

test("only exporters, the CLI and the zero-code instrumentation import more of OpenTelemetry than its API", () => {
  const isSdkImport = (target: string, isTypeOnly: boolean) => !isTypeOnly && /^@opentelemetry\/(?!api$)/.test(target);
  expect(findImports(/^(?!exporters\/|src\/cli\/|instrumentation\/zero-code\/)/, isSdkImport)).toEqual([]);
});

test("only adapters import an agent SDK", () => {
  const agentSdk = /^(ai|openai|langchain|@ai-sdk|@langchain|@openai|@anthropic-ai|@aws-sdk|@google)(\/|$)/;
  expect(findImports(/^(?!instrumentation\/)/, (target) => agentSdk.test(target))).toEqual([]);
});
