// `npm start` runs the demo, and `npm start -- FILE` audits a transcript.
import { spawnSync } from "node:child_process";
import { resolve } from "node:path";

// npm runs scripts in the package directory. Relative paths are resolved against `INIT_CWD`, where npm was invoked.
const cwd = process.env.INIT_CWD ?? process.cwd();
const args = process.argv.slice(2);

if (args.length > 0) {
  const executable = resolve(import.meta.dirname, "../../dist/cg.cjs");
  process.exitCode = spawnSync(process.execPath, [executable, "audit", ...args], { cwd, stdio: "inherit" }).status ?? 1;
} else {
  const { runDemo } = await import("./demo.ts");
  await runDemo(resolve(cwd, "constraintguard-report.html"));
}
