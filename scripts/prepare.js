// Builds the package for an installation from a git URL, for which npm runs `prepare` but not `prepack`.
import { execSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const {
  _PACOTE_NO_PREPARE_: isPreparingClone,
  npm_config_global: globalOption,
  npm_config_global_prefix: globalPrefix,
} = process.env;

if (isPreparingClone && globalOption === "true") {
  // This works around a bug in npm 11. During `npm install -g GIT_URL`, the nested `npm install` inherits `--global`
  // and creates a global symlink to the temporary clone. npm would extract the package through that symlink and then
  // delete the clone, so the symlink is replaced with a directory. npm runs this script again for the build.
  // The `bundleDependencies` entry in package.json makes npm extract this package before its dependencies, which would
  // otherwise also be extracted through the symlink.
  const linkPath = join(globalPrefix, process.platform === "win32" ? "" : "lib", "node_modules", "constraintguard");
  if (existsSync(linkPath) && realpathSync(linkPath) === realpathSync(".")) {
    unlinkSync(linkPath);
    mkdirSync(linkPath);
  }
} else execSync("npm run build --global=false --silent", { stdio: ["ignore", 2, 2] });
