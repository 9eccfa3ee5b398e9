import { registerHooks } from "node:module";
import { pathToFileURL } from "node:url";
import { loadImportHook, resolveImportHookPath } from "./hook-packages.cjs";
import { SDK_PATCHES } from "./sdk-patches.ts";

let isRegistered = false;

/**
 * Lets `InstrumentationBase` see the SDKs that are loaded with `import`, without a loader flag. Only their entry files
 * are wrapped. The package's own `register` function is not used: it accepts one call in a process, which the
 * application may need for its other instrumentations.
 */
export function registerImportHook(): void {
  if (isRegistered) return;
  isRegistered = true;
  const hook = loadImportHook().createHook({ url: pathToFileURL(resolveImportHookPath()).href });
  const include = SDK_PATCHES.flatMap(({ packageName, files }) => [
    packageName,
    ...files
      .filter((file) => file.endsWith(".mjs"))
      .map((file) => new RegExp(`${RegExp.escape(`/node_modules/${packageName}/${file}`)}$`)),
  ]);
  hook.applyOptions({ include });
  registerHooks({ resolve: hook.resolveSync, load: hook.loadSync });
}
