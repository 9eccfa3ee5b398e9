import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { readRuleFiles, readStartupRuleFiles } from "../../src/harnesses/rule-files.ts";
import { agents, runAgent, shouldSkipAgentTests } from "../support/agents.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { startScriptedModel } from "../support/scripted-model.ts";

/** Paths are relative to the checkout. `loaded` and `ignored` are separated by spaces, and each file has a marker. */
interface Scenario {
  title: string;
  agent: keyof typeof agents;
  directory?: string;
  contents?: Record<string, string>;
  configureHome?(home: string): void;
  loaded: string;
  ignored: string;
}

const HOME = "../../home";
const IMPORTING_TEXT = `See @sentence.md now, @comma.md, or @period.md. (@parenthesis.md) **@bold.md** a@mail.md
\`a @span.md b\` @fragment.md#part @NOTES @../outside.md @~/tilde.md @1/missing.md @d1.md

\`\`\`
@fence.md
\`\`\`

~~~
@tilde-fence.md
~~~

<!-- @comment.md -->

    @indented.md

- Style
    - @./item.md`;
const IMPORT_CHAIN = Object.fromEntries([1, 2, 3, 4, 5].map((depth) => [`d${depth}.md`, `@d${depth + 1}.md`]));
const NEVER_IMPORTED = `parenthesis.md mail.md span.md fence.md ../outside.md ${HOME}/tilde.md d6.md`;

const scenarios: Scenario[] = [
  {
    title: "imports",
    agent: "Claude Code",
    contents: { "CLAUDE.md": IMPORTING_TEXT, ...IMPORT_CHAIN },
    loaded: "CLAUDE.md sentence.md comma.md period.md bold.md fragment.md NOTES item.md d1.md d2.md d3.md d4.md",
    ignored: `${NEVER_IMPORTED} tilde-fence.md comment.md indented.md d5.md`,
  },
  {
    title: "ancestors, user-level files and rule directories",
    agent: "Claude Code",
    contents: {
      [`${HOME}/.claude/CLAUDE.md`]: "@~/personal.md",
      ".claude/rules/scoped.md": "---\npaths:\n  - src/**\n---",
      ".claude/rules/all.md": '---\npaths: "**"\n---',
      ".claude/rules/described.md": "---\ndescription: Style\n---\n@../../style.md",
    },
    loaded: `${HOME}/.claude/CLAUDE.md ${HOME}/personal.md ${HOME}/.claude/rules/a.md ../CLAUDE.md ../.claude/rules/a.md
      CLAUDE.local.md .claude/CLAUDE.md .claude/rules/a/b.md .claude/rules/all.md .claude/rules/described.md style.md`,
    ignored: "AGENTS.md src/CLAUDE.md .claude/rules/scoped.md .claude/rules/a.mdc",
  },
  {
    title: "AGENTS.md where there is no CLAUDE.md",
    agent: "Claude Code",
    directory: "src",
    contents: { "AGENTS.md": "@outer.md", "src/AGENTS.md": "@inner.md" },
    loaded: `${HOME}/.claude/CLAUDE.md ../AGENTS.md AGENTS.md .claude/AGENTS.md .claude/rules/a.md src/AGENTS.md src/inner.md`,
    ignored: `outer.md AGENTS.override.md ${HOME}/.claude/AGENTS.md`,
  },
  { title: "a CLAUDE.md in an ancestor", agent: "Claude Code", loaded: "../CLAUDE.md", ignored: "AGENTS.md" },
  {
    title: "one file for each directory of the checkout",
    agent: "Codex",
    directory: "a/b/c",
    contents: { "AGENTS.md": "@style.md" },
    configureHome(home) {
      const file = join(home, ".codex/config.toml");
      writeFileSync(file, `project_doc_fallback_filenames = ["TEAM.md"]\n${readFileSync(file, "utf8")}`);
    },
    loaded: `${HOME}/.codex/AGENTS.override.md AGENTS.md a/AGENTS.override.md a/b/TEAM.md a/b/c/AGENTS.md`,
    ignored: `${HOME}/.codex/AGENTS.md ../AGENTS.md style.md a/AGENTS.md TEAM.md CLAUDE.md`,
  },
  {
    title: "imports, ancestors and user-level files",
    agent: "Gemini CLI",
    directory: "src",
    contents: { "GEMINI.md": IMPORTING_TEXT, ...IMPORT_CHAIN, [`${HOME}/.gemini/GEMINI.md`]: "@a.md @../b.md" },
    loaded: `${HOME}/.gemini/GEMINI.md ${HOME}/.gemini/a.md GEMINI.md src/GEMINI.md sentence.md NOTES item.md
      tilde-fence.md comment.md indented.md d1.md d2.md d3.md d4.md d5.md`,
    ignored: `${NEVER_IMPORTED} comma.md period.md bold.md fragment.md ${HOME}/b.md ../GEMINI.md AGENTS.md src/a/GEMINI.md`,
  },
  {
    title: "a configured file name",
    agent: "Gemini CLI",
    configureHome(home) {
      const file = join(home, ".gemini/settings.json");
      const settings = JSON.parse(readFileSync(file, "utf8"));
      writeFileSync(file, JSON.stringify({ ...settings, context: { fileName: "AGENTS.md" } }));
    },
    loaded: "AGENTS.md GEMINI.md",
    ignored: "CLAUDE.md",
  },
];

const splitPaths = (paths: string) => paths.split(/\s+/);
const findMarkedPaths = (text: string) =>
  [...new Set(Array.from(text.matchAll(/MARKER\((.*?)\)/g), ([, path]) => path))].sort();

function createCheckout({ agent, directory = "", contents = {}, configureHome, loaded, ignored }: Scenario, url = "") {
  const files = splitPaths(`${loaded} ${ignored}`).map((path) => [
    join("work/checkout", path),
    `${contents[path] ?? ""}\n\nMARKER(${path})\n`,
  ]);
  const root = createTemporaryDirectory(Object.fromEntries([...files, ["home/.profile", ""]]));
  const [checkout, userHome] = [join(root, "work/checkout"), join(root, "home")];
  execFileSync("git", ["init", "-q"], { cwd: checkout });
  const env = agents[agent].prepareEnvironment(userHome, checkout, url);
  configureHome?.(userHome);
  return { checkout, cwd: join(checkout, directory), env, userHome };
}

describe.each(scenarios)("$agent: $title", (scenario) => {
  const agent = agents[scenario.agent];
  const expected = splitPaths(scenario.loaded).sort();

  test("readStartupRuleFiles returns the expected files", () => {
    const { cwd, env, userHome } = createCheckout(scenario);
    const files = readStartupRuleFiles(cwd, agent.harness, { env, userHome });
    expect(findMarkedPaths(files.map(({ text }) => text).join(""))).toEqual(expected);
  });

  test.skipIf(shouldSkipAgentTests)(
    "the real CLI sends the expected files to the model",
    { tags: ["integration"] },
    async () => {
      const model = await startScriptedModel(agent.protocol);
      const { cwd, env } = createCheckout(scenario, model.url);
      await runAgent(agent.buildCommand("Hello.", false), cwd, env);
      expect(findMarkedPaths(model.requests.at(-1)?.context ?? "")).toEqual(expected);
    },
  );
});

test("readRuleFiles includes conditional files, and no file outside the checkout", () => {
  const { checkout } = createCheckout(scenarios[1]);
  const paths = readRuleFiles(checkout, "claude-code").map(({ source }) => relative(checkout, source));
  expect(paths).toContain(".claude/rules/scoped.md");
  expect(paths.filter((path) => path.startsWith(".."))).toEqual([]);
});

test("an import cycle, an invalid path and a data file add nothing", () => {
  const root = createTemporaryDirectory({ "CLAUDE.md": "@a.md @package.json", "a.md": "", "package.json": "{}" });
  appendFileSync(join(root, "a.md"), `@CLAUDE.md @a.md/b @${"x".repeat(5000)}`);
  expect(readRuleFiles(root).map(({ source }) => relative(root, source))).toEqual(["CLAUDE.md", "a.md"]);
});
