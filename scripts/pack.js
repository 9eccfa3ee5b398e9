// The `prepack` and `postpack` script. It removes the `prepare` script from package.json while npm creates the tarball.
// npm prints an install-scripts warning for a tarball that declares `prepare`, although it never runs that script.
import { execSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";

const BACKUP_PATH = ".cache/package.json.backup";

function removePrepareScript() {
  const manifestText = readFileSync("package.json", "utf8");
  const manifest = JSON.parse(manifestText);
  // After an interrupted `npm pack`, `prepare` is already missing and the existing backup must not be overwritten.
  if (!manifest.scripts.prepare) return;
  mkdirSync(".cache", { recursive: true });
  writeFileSync(BACKUP_PATH, manifestText);
  delete manifest.scripts.prepare;
  writeFileSync("package.json", `${JSON.stringify(manifest, null, 2)}\n`);
}

if (process.env.npm_lifecycle_event === "prepack") {
  execSync("npm run build --silent", { stdio: ["ignore", 2, 2] });
  removePrepareScript();
} else if (existsSync(BACKUP_PATH)) renameSync(BACKUP_PATH, "package.json");
