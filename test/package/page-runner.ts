/** Runs the code blocks of a Markdown page in order. CONTRIBUTING.md describes the info strings. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import MarkdownIt from "markdown-it";
import { expect, onTestFinished } from "vitest";
import { waitUntil } from "../support/backends.ts";
import { repositoryRoot } from "../support/cli.ts";

export interface CodeBlock {
  info: string;
  content: string;
}

export interface PageContext {
  /** The working directory, in which `js` blocks are also saved. */
  cwd: string;
  /** Returns the complete environment for the shell `script`. */
  createEnvironment(script: string): NodeJS.ProcessEnv;
  /** Maps each address or port in the page to one that the test owns. */
  addresses?: Record<string, string | number>;
}

/** Returns the fenced and indented code blocks of `page`, a path relative to the repository root. */
export function readCodeBlocks(page: string): CodeBlock[] {
  return new MarkdownIt()
    .parse(readFileSync(join(repositoryRoot, page), "utf8"), {})
    .filter(({ type }) => type === "fence" || type === "code_block");
}

/** Starts `script` in its own process group. The background processes of that group are killed when the test ends. */
function startScript(script: string, { cwd, createEnvironment }: PageContext, isBackground: boolean) {
  const child = spawn("bash", ["-eo", "pipefail", "-c", `exec 2>&1\n${script}`], {
    cwd,
    env: createEnvironment(script),
    stdio: ["ignore", "pipe", "inherit"],
    detached: isBackground,
  });
  const run = { script, isBackground, output: "", closed: once(child, "close") };
  child.stdout.setEncoding("utf8").on("data", (chunk) => {
    run.output += chunk;
  });
  if (isBackground) {
    onTestFinished(async () => {
      if (child.stdout.readable) process.kill(-child.pid, "SIGKILL");
      await run.closed;
    });
  }
  return run;
}

/** Asserts that `output` has the lines of `expectedText` in order, where `…` matches any text within a line. */
function expectLines(output: string, expectedText: string) {
  const remainingLines = output.split("\n").values();
  for (const line of expectedText.split("\n").filter((line) => line !== "")) {
    const pattern = new RegExp(`^${line.split("…").map(RegExp.escape).join(".*")}\\s*$`);
    // An array iterator has no `return` method, so the next search continues after this match.
    const isFound = remainingLines.some((outputLine) => pattern.test(outputLine));
    expect(isFound, `expected the line ${JSON.stringify(line)} in:\n${output}`).toBe(true);
  }
}

/** Runs `blocks` and resolves to their combined output. Rejects if a block fails, or is neither run nor marked `not-run`. */
export async function runCodeBlocks(blocks: CodeBlock[], context: PageContext) {
  const runs: ReturnType<typeof startScript>[] = [];
  const sourcesByFileName = new Map<string, string>();
  const addresses = context.addresses ?? {};
  const addressPattern = new RegExp(Object.keys(addresses).map(RegExp.escape).join("|") || "(?!)", "g");

  for (const block of blocks) {
    const content = block.content.replace(addressPattern, (address) => String(addresses[address]));
    const fileName = block.info === "js" && /^\/\/ (\S+)\n/.exec(content)?.[1];
    const shellMatch = /^sh(?: (background)| exit=(\d+))?$/.exec(block.info);
    if (fileName) {
      sourcesByFileName.set(fileName, content.slice(content.indexOf("\n")));
      writeFileSync(join(context.cwd, fileName), content);
    } else if (shellMatch) {
      const run = startScript(content, context, shellMatch[1] !== undefined);
      runs.push(run);
      if (run.isBackground) continue;
      const [exitCode] = await run.closed;
      expect(exitCode, `exit code of:\n${content}\n${run.output}`).toBe(Number(shellMatch[2] ?? 0));
    } else if (block.info === "text output") {
      const run = runs.at(-1);
      if (run.isBackground) await waitUntil(async () => expectLines(run.output, content));
      else expectLines(run.output, content);
    } else if (block.info !== "sh not-run") {
      throw new Error(`A block with the info string "${block.info}" is not run and not marked not-run:\n${content}`);
    }
  }

  const commands = runs.flatMap(({ script }) => script.match(/\bnode .*/g) ?? []);
  const references = [...commands, ...sourcesByFileName.values()].join("\n");
  const unusedFileNames = [...sourcesByFileName.keys()].filter((fileName) => !references.includes(fileName));
  expect(unusedFileNames, "files that no block runs or imports").toEqual([]);
  return runs.map(({ output }) => output).join("");
}
