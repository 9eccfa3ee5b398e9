import { build } from "esbuild";

/** Bundles `main.tsx` and `style.css` of `directory` for a browser, and returns their texts and the metafile. */
export async function bundlePage(directory, bundleOptions = {}) {
  const { outputFiles, metafile } = await build({
    entryPoints: { script: `${directory}/main.tsx`, style: `${directory}/style.css` },
    outdir: "dist",
    bundle: true,
    minify: true,
    target: "es2022",
    write: false,
    metafile: true,
    ...bundleOptions,
  });
  const getOutput = (extension) => outputFiles.find(({ path }) => path.endsWith(extension)).text;
  return { script: getOutput(".js"), style: getOutput(".css"), metafile };
}
