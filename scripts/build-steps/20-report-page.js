import { writeFileSync } from "node:fs";
import { bundlePage } from "../page-bundle.js";

/** Bundles the script and style sheet of the HTML report as string constants, because the report is a single file. */
export default async function bundleReportPage() {
  const { script, style, metafile } = await bundlePage("src/report/page");
  writeFileSync(
    "src/report/page-assets.js",
    `export const script = ${JSON.stringify(script)};\nexport const style = ${JSON.stringify(style)};\n`,
  );
  return [metafile];
}
