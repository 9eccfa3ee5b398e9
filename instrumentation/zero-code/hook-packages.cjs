// Loads the CommonJS build of `@opentelemetry/instrumentation`. Its ES module build imports `logs`, which
// `@opentelemetry/api` 1.9 does not export, and that is a link error in an application that has that version.
exports.loadInstrumentation = () => require("@opentelemetry/instrumentation");
exports.loadImportHook = () => require("import-in-the-middle/create-hook.mjs");
exports.resolveImportHookPath = () => require.resolve("import-in-the-middle/create-hook.mjs");
exports.loadCommonJsApi = () => require("@opentelemetry/api");
