import { buildCachedBundle, buildLoader, createLazyModulesPlugin } from "../cached-bundle.js";

/** Modules that many commands import and few call. They are evaluated on first access to an export. */
const LAZY_COMMAND_MODULES = [
  "src/constraints/extraction/analyze.ts",
  "src/constraints/extraction/changes.ts",
  "src/constraints/history/select.ts",
  "src/constraints/survival/evaluate.ts",
  "src/hooks/state/journaled-session.ts",
  "src/gate/added-settings.ts",
];

/** Builds the `cg` executable, dist/cg.cjs, and the bundle that it loads. */
export default async function bundleExecutable(commonOptions) {
  const mainMetafile = await buildCachedBundle(commonOptions, "cg-main", {
    entryPoints: ["src/cli/main.ts"],
    plugins: [await createLazyModulesPlugin(LAZY_COMMAND_MODULES)],
  });
  return [mainMetafile, await buildLoader(commonOptions, "cg", "src/cli/launcher.ts")];
}
