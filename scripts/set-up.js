// Installs the dependencies if they are missing, and builds `dist`. npm runs this before `npm start`, `npm test` and
// `npm run bench`, so that they work in a fresh clone.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

/** Runs `command` with its stdout redirected to stderr, so that the output of `npm start -- FILE --json` can be piped. */
function runCommand(command) {
  execSync(command, { stdio: ["ignore", 2, 2] });
}

if (!existsSync("node_modules/.package-lock.json")) {
  runCommand("npm ci --include=dev --ignore-scripts --global=false --dry-run=false --loglevel=error");
}
runCommand("node scripts/build.js");
