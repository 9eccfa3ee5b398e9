import type { LoadHookSync, ResolveHookSync } from "node:module";

export function loadInstrumentation(): typeof import("@opentelemetry/instrumentation", { with: {
  "resolution-mode": "import",
}});
export function loadImportHook(): {
  createHook(meta: { url: string }): {
    applyOptions(options: { include: (string | RegExp)[] }): void;
    resolveSync: ResolveHookSync;
    loadSync: LoadHookSync;
  };
};
export function resolveImportHookPath(): string;
export function loadCommonJsApi(): { logs?: unknown };
