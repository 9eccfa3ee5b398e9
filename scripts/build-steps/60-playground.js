import { writeFileSync } from "node:fs";
import { renderStandalonePage } from "../../src/report/standalone-page.ts";
import { bundlePage } from "../page-bundle.js";

/** Bundles the playground and the engine that it runs into `dist/playground.html`. */
export default async function bundlePlayground() {
  const { script, style, metafile } = await bundlePage("playground", {
    // Tree shaking removes the modules that import these, because the playground reads no file.
    external: ["node:*"],
    inject: ["playground/buffer-shim.ts"],
  });
  writeFileSync(
    "dist/playground.html",
    renderStandalonePage({
      title: "ConstraintGuard playground",
      style,
      script,
      body: ['<div id="playground"></div><noscript>The playground needs JavaScript.</noscript>'],
    }),
  );
  return [metafile];
}
