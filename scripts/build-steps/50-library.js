import { constants, copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { build } from "esbuild";

/**
 * Dependencies that are copied into the library. The `main` file of jsonc-parser is a UMD module whose `require` calls
 * an application's bundler cannot follow. The other two consist of 16 or more files, which take longer to resolve than
 * the parts that are used take to compile. package.json pins the copied versions, so that `npm audit` reports on them.
 */
const INLINED_DEPENDENCIES = ["@exodus/bytes", "jsonc-parser", "unbash"];

/** CommonJS dependencies that many applications never need, with their imported functions. The first call loads one. */
const LAZY_DEPENDENCIES = { "brace-expansion": ["expand"], picomatch: ["default"] };

/** Files that `constraintguard/register` loads or runs by their names. */
const INTERNAL_ENTRY_POINTS = ["register-runtime", "exit-sender"].map((name) => ({
  in: `instrumentation/zero-code/${name}.ts`,
  out: name,
}));

/**
 * Returns the esbuild entry points for the `exports` of package.json. The path of each source file is derived from the
 * path of its declaration file.
 */
function getEntryPoints(packageExports) {
  return Object.values(packageExports)
    .filter((conditions) => conditions.types)
    .map((conditions) => ({
      in: conditions.types.replace(/^\.\/dist\/types\/(.+)\.d\.ts$/, "$1.ts"),
      out: basename(conditions.default, ".js"),
    }));
}

/**
 * Returns an esbuild plugin that excludes each `.cjs` source file from the bundle and adds its path to `commonJsPaths`.
 * These files load packages with `require`, which is not defined in an ES module.
 */
function createExternalCommonJsPlugin(commonJsPaths) {
  return {
    name: "external-commonjs",
    setup({ onResolve }) {
      onResolve({ filter: /^\..*\.cjs$/ }, ({ path, resolveDir }) => {
        commonJsPaths.add(resolve(resolveDir, path));
        // Every output file is directly in `dist`, so the same specifier is valid in all of them.
        return { path: `./${basename(path)}`, external: true, sideEffects: false };
      });
    },
  };
}

/** Returns an esbuild plugin that replaces each of `LAZY_DEPENDENCIES` with functions that load it when called. */
function createLazyDependenciesPlugin() {
  const formatExport = (packageName, name) => {
    const module = `load["${packageName}"]()`;
    if (name !== "default") return `export const ${name} = (...args) => ${module}.${name}(...args);`;
    return `export default new Proxy(() => {}, {
      get: (_target, key) => ${module}[key],
      apply: (_target, _this, args) => ${module}(...args),
    });`;
  };
  return {
    name: "lazy-dependencies",
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /^[^.]/ }, ({ path }) =>
        Object.hasOwn(LAZY_DEPENDENCIES, path) ? { path, namespace: "lazy" } : undefined,
      );
      onResolve({ filter: /\.cjs$/, namespace: "lazy" }, ({ path }) => ({ path, external: true, sideEffects: false }));
      onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => ({
        contents: [
          'import { load } from "./lazy-dependencies.cjs";',
          ...LAZY_DEPENDENCIES[path].map((name) => formatExport(path, name)),
        ].join("\n"),
      }));
    },
  };
}

function writeLazyDependencyLoaders() {
  const loaders = Object.keys(LAZY_DEPENDENCIES).map(
    (name, index) => `  "${name}": () => (modules[${index}] ??= require("${name}")),\n`,
  );
  writeFileSync("dist/lazy-dependencies.cjs", `const modules = [];\nexports.load = {\n${loaders.join("")}};\n`);
}

/** Builds the library as unminified ES modules with source maps. Modules are merged into chunks to reduce import time. */
export default async function bundleLibrary(commonOptions) {
  const manifest = JSON.parse(readFileSync("package.json", "utf8"));
  const externalDependencies = Object.keys(manifest.dependencies).filter(
    (name) => !INLINED_DEPENDENCIES.includes(name),
  );
  const commonJsPaths = new Set();
  const { metafile } = await build({
    ...commonOptions,
    entryPoints: [...getEntryPoints(manifest.exports), ...INTERNAL_ENTRY_POINTS],
    external: [...commonOptions.external, ...externalDependencies],
    format: "esm",
    splitting: true,
    sourcemap: true,
    outdir: "dist",
    plugins: [createLazyDependenciesPlugin(), createExternalCommonJsPlugin(commonJsPaths)],
  });
  for (const path of commonJsPaths) copyFileSync(path, `dist/${basename(path)}`, constants.COPYFILE_EXCL);
  writeLazyDependencyLoaders();
  return [metafile];
}
