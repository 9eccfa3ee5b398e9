// Builds `dist` by running the modules of scripts/build-steps in file name order. The default export of each module
// receives the common esbuild options, and returns the esbuild metafiles of the bundles that it wrote.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

function readManifest(packageDirectory) {
  return JSON.parse(readFileSync(`${packageDirectory}/package.json`, "utf8"));
}

/** Returns the name, version and license texts of the package in `packageDirectory`. */
function formatLicenseNotice(packageDirectory) {
  const { name, version, license } = readManifest(packageDirectory);
  const licenseTexts = readdirSync(packageDirectory)
    .filter((fileName) => /^(licen[cs]e|notice)/i.test(fileName))
    .map((fileName) => readFileSync(`${packageDirectory}/${fileName}`, "utf8"));
  return [`${name} ${version} (${license})`, ...licenseTexts].join("\n\n");
}

rmSync("dist", { recursive: true, force: true });

const commonOptions = {
  bundle: true,
  platform: "node",
  target: "node26",
  mainFields: ["module", "main"],
  // The price table is 600 kB, which a bundle would read at every start.
  external: ["@opentelemetry/*", "@pydantic/genai-prices", ...Object.keys(readManifest(".").peerDependencies)],
  metafile: true,
  logLevel: "warning",
};
const metafiles = [];
for (const fileName of readdirSync("scripts/build-steps").sort()) {
  const { default: runBuildStep } = await import(`./build-steps/${fileName}`);
  metafiles.push(...(await runBuildStep(commonOptions)));
}

const bundledPackageDirectories = new Set(
  metafiles
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((inputPath) => inputPath.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []),
);
const licenseNotices = [...bundledPackageDirectories].sort().map(formatLicenseNotice);
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", licenseNotices.join("\n\n---\n\n"));
