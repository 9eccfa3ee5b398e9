// Usage: `npm run bench -- inference [REPOSITORY…]`. CG_BENCH_REPOSITORIES adds a list of repository paths, and
// CG_BENCH_COMMITS sets the number of commits replayed in each.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { executable, runNode, timeInterleaved } from "./measure.ts";
import { replayRepository } from "./support/inference-replay.ts";

const temporaryDirectory = realpathSync(mkdtempSync(join(tmpdir(), "cg-bench-")));
process.on("exit", () => rmSync(temporaryDirectory, { recursive: true, force: true }));

const repositoryPaths = [...process.argv.slice(2), ...(process.env.CG_BENCH_REPOSITORIES?.split(delimiter) ?? [])];
const repositories = repositoryPaths.filter(Boolean).map((path) => resolve(path));
const commitsPerRepository = Number(process.env.CG_BENCH_COMMITS ?? 150);

/** Creates a git repository whose commits each change one to six files, mostly within one of 100 directories. */
function generateRepository(commits: number, files: number): string {
  const root = join(temporaryDirectory, `generated-${commits}`);
  mkdirSync(root);
  let state = 1;
  const getRandomInteger = (upperBound: number) => {
    state = (state * 48271) % 0x7fffffff;
    return state % upperBound;
  };
  const getFilePath = (id: number) =>
    id % 2 ? `test/area${id % 100}/part${id}.test.ts` : `src/area${id % 100}/part${id}.ts`;
  const stream = Array.from({ length: commits }, (_, index) => {
    const first = getRandomInteger(files);
    const ids = Array.from(
      { length: 1 + getRandomInteger(6) },
      (_, more) => (first + more * (getRandomInteger(5) ? 100 : 37)) % files,
    );
    const changes = ids.map(
      (id) => `M 644 inline ${getFilePath(id)}\ndata <<END\nexport const retry${id} = ${index};\nEND\n`,
    );
    const header = `commit refs/heads/main\ncommitter A <a@example.com> ${1.6e9 + index * 600} +0000\n`;
    return `${header}data <<END\nChange part ${first}\nEND\n${changes.join("")}`;
  });
  const runGit = (args: string[], input?: string) => execFileSync("git", args, { cwd: root, input });
  runGit(["init", "--quiet", "--initial-branch=main"]);
  runGit(["fast-import", "--quiet"], stream.join(""));
  runGit(["reset", "--quiet", "--hard"]);
  return root;
}

function timeInit(root: string, seed: string, task: string) {
  const options = { cwd: root, env: { CG_HOME: join(temporaryDirectory, "home") } };
  const times = timeInterleaved(
    {
      "init --files (ms)": () => runNode([executable, "scope", "init", "--files", seed], options),
      "init --task (ms)": () => runNode([executable, "scope", "init", "--task", task], options),
      "git log --name-only (ms)": () => execFileSync("git", ["log", "--name-only"], { cwd: root, maxBuffer: 2 ** 30 }),
      "empty Node (ms)": () => runNode(["-e", ""]),
    },
    3,
  );
  const commits = Number(execFileSync("git", ["rev-list", "--count", "HEAD"], { cwd: root }));
  return { commits, ...Object.fromEntries(Object.entries(times).map(([name, time]) => [name, Math.round(time)])) };
}

const speed: Record<string, object> = {};
const accuracy: Record<string, object> = {};
for (const [index, source] of repositories.entries()) {
  const root = join(temporaryDirectory, `clone-${index}`);
  execFileSync("git", ["clone", "--quiet", "--shared", source, root]);
  const { row, newest } = replayRepository(root, commitsPerRepository);
  accuracy[source] = row;
  // Print progress, because replaying one repository takes minutes.
  console.error(`${source}: ${JSON.stringify(row)}`);
  speed[source] = timeInit(root, newest.seed, newest.subject);
}
for (const [commits, files] of [
  [100, 200],
  [10_000, 3000],
]) {
  speed[`generated, ${files} files`] = timeInit(
    generateRepository(commits, files),
    "src/area0/part0.ts",
    "fix the retry",
  );
}
if (repositories.length > 0) console.table(accuracy);
else console.log("Name git repositories to replay their commits.");
console.table(speed);
