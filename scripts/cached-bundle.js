// Builds the bundles that src/system/code-cache.ts loads. They are CommonJS, because initializing Node's ES module
// loader would take most of the latency budget of a hook or a short command.
import { hash } from "node:crypto";
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "esbuild";

/** Modules that are slow to evaluate and that most invocations of `cg` and of the hooks do not use. */
const LAZY_MODULES = [
  "src/tool-calls/shell/interpreter.ts",
  "src/tool-calls/inline/script.ts",
  "src/harnesses/*/transcript-format.ts",
];
const LAZY_PACKAGES = [
  "node:child_process",
  "node:crypto",
  "node:net",
  "node:readline",
  "node:tty",
  "jsonc-parser",
  "lru-cache",
];

/** Returns the source of a CommonJS module with one getter for each of `exportNames`. The first access loads `specifier`. */
function generateLazyModuleSource(specifier, exportNames) {
  const getters = exportNames
    .filter((name) => name !== "default" && /^[a-z]\w*$/i.test(name))
    .map((name) => `get ${name}() { return loadModule().${name}; }`);
  // The getters are inherited, because the bundle copies the own properties of a module for each import of it.
  return `let loadedModule;
    const loadModule = () => (loadedModule ??= require(${JSON.stringify(specifier)}));
    module.exports = Object.create({ ${getters.join()} });`;
}

/** Returns the paths that match `pattern`. Throws if there are none, so that renaming a listed module fails the build. */
function expandSourcePattern(pattern) {
  const paths = globSync(pattern).sort();
  if (paths.length === 0) throw new Error(`No file matches "${pattern}". Update the list of lazy modules in scripts/.`);
  return paths;
}

/**
 * Returns an esbuild plugin that defers the evaluation of `LAZY_MODULES`, `LAZY_PACKAGES` and `additionalModules` until
 * one of their exports is accessed. Source files import them with ordinary `import` declarations.
 *
 * @param additionalModules Source file paths or glob patterns, relative to the repository root.
 */
export async function createLazyModulesPlugin(additionalModules = []) {
  const entryPoints = [...additionalModules, ...LAZY_MODULES].flatMap(expandSourcePattern);
  const { metafile } = await build({ entryPoints, format: "esm", metafile: true, write: false, outdir: "dist" });
  const exportNamesBySpecifier = new Map(
    Object.values(metafile.outputs).map(({ entryPoint, exports }) => [resolve(entryPoint), exports]),
  );
  for (const name of LAZY_PACKAGES) exportNamesBySpecifier.set(name, Object.keys(await import(name)));
  return {
    name: "lazy-modules",
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /./ }, ({ path, resolveDir, namespace }) => {
        const specifier = path.startsWith(".") ? resolve(resolveDir, path) : path;
        const isLazy = namespace !== "lazy" && exportNamesBySpecifier.has(specifier);
        return isLazy ? { path: specifier, namespace: "lazy" } : undefined;
      });
      onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => ({
        contents: generateLazyModuleSource(path, exportNamesBySpecifier.get(path)),
        resolveDir: ".",
      }));
    },
  };
}

/** Writes the minified CommonJS bundle `dist/${bundleName}.cjs` and returns its metafile. */
export async function buildCommonJsBundle(commonOptions, bundleName, bundleOptions) {
  const { metafile } = await build({
    ...commonOptions,
    format: "cjs",
    minify: true,
    supported: { "dynamic-import": false },
    outfile: `dist/${bundleName}.cjs`,
    ...bundleOptions,
  });
  return metafile;
}

/** Like `buildCommonJsBundle`, but writes the ASCII function expression that `BundleLoader` evaluates. */
export async function buildCachedBundle(commonOptions, bundleName, bundleOptions) {
  // Adding the function wrapper at load time would copy the source string.
  const wrapperOptions = { banner: { js: "(function (module, require) {" }, footer: { js: "})" } };
  const metafile = await buildCommonJsBundle(commonOptions, bundleName, { ...wrapperOptions, ...bundleOptions });
  escapeNonAsciiCharacters(`dist/${bundleName}.cjs`);
  return metafile;
}

/**
 * Rewrites the file at `path` as ASCII, so that it can be read without UTF-8 decoding. esbuild escapes non-ASCII
 * characters everywhere except in regular expression literals.
 */
function escapeNonAsciiCharacters(path) {
  const escapeCharacter = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  writeFileSync(path, readFileSync(path, "utf8").replace(/[\u0080-\uffff]/g, escapeCharacter));
}

/** Bundles `entryPoint` as `dist/${loaderName}.cjs`, with `BUNDLE_HASH` set to the hash of `dist/${loaderName}-main.cjs`. */
export function buildLoader(commonOptions, loaderName, entryPoint) {
  const bundleHash = hash("sha256", readFileSync(`dist/${loaderName}-main.cjs`)).slice(0, 12);
  const define = { BUNDLE_HASH: JSON.stringify(bundleHash) };
  return buildCommonJsBundle(commonOptions, loaderName, { entryPoints: [entryPoint], define });
}
