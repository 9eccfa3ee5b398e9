// Usage: `npm run bench [-- SUITE…] [DIRECTORY]`. Each suite runs in a separate process, so that JIT state is not
// shared.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";

const suites = readdirSync(import.meta.dirname).flatMap((file) => file.match(/^.+(?=\.bench\.ts$)/) ?? []);
const args = process.argv.slice(2);
const namedSuites = args.filter((argument) => suites.includes(argument));
const suiteArguments = args.filter((argument) => !suites.includes(argument));
// A directory argument with no suite name selects the retention suite.
const selectedSuites = namedSuites.length > 0 ? namedSuites : suiteArguments.length > 0 ? ["retention"] : suites;

console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}`);
for (const suite of selectedSuites) {
  console.log(`\n## ${suite}\n`);
  const file = join(import.meta.dirname, `${suite}.bench.ts`);
  const { status } = spawnSync(process.execPath, ["--expose-gc", file, ...suiteArguments], {
    stdio: "inherit",
  });
  if (status !== 0) process.exitCode = 1;
}
