import { copyFileSync } from "node:fs";
import { buildCachedBundle, buildCommonJsBundle, buildLoader, createLazyModulesPlugin } from "../cached-bundle.js";

/** Modules that the pre-tool hook does not use. They and their imports are evaluated on first access to an export. */
const LAZY_HOOK_MODULES = [
  "src/constraints/blocks.ts",
  "src/constraints/checks/translate.ts",
  "src/constraints/extract.ts",
  "src/constraints/pin.ts",
  "src/hooks/handlers/history.ts",
  "src/util/secrets.ts",
  "src/constraints/extraction/changes.ts",
  "src/constraints/extraction/analyze.ts",
  "src/constraints/text/modality.ts",
  "src/constraints/survival/evaluate.ts",
  "src/harnesses/qwen-code/conversation.ts",
  "src/harnesses/rule-files.ts",
  "src/transcripts/transcript.ts",
  "src/budget/cost/prices.ts",
  "src/constraints/checks/addresses.ts",
  "src/constraints/checks/waivers.ts",
  "src/constraints/extraction/prefilter.ts",
  "src/constraints/rule-cache.ts",
  "src/harnesses/*/{dialog-text,operator-text,plan,summary}.ts",
  "src/harnesses/*/{content-parts,tool-results}.ts",
  "src/hooks/handlers/{compactions,transcript-sync}.ts",
  "src/scope/{plan-paths,plan-scope}.ts",
  "src/scope-history/log.ts",
  "src/scope-history/stale.ts",
];

/** Builds the hook entry points. Installed hook commands refer to dist/hook.pl and dist/hook.cjs by path. */
export default async function bundleHooks(commonOptions) {
  const plugins = [await createLazyModulesPlugin(LAZY_HOOK_MODULES)];
  const metafiles = await Promise.all([
    buildCachedBundle(commonOptions, "hook-main", { entryPoints: ["src/hooks/main.ts"], plugins }),
    buildCommonJsBundle(commonOptions, "hook-exporter", { entryPoints: ["src/hooks/export/exporter.ts"] }),
  ]);
  metafiles.push(await buildLoader(commonOptions, "hook", "src/hooks/loader.ts"));
  copyFileSync("src/hooks/daemon/launcher.pl", "dist/hook.pl");
  return metafiles;
}
