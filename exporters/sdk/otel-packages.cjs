// Loads the CommonJS builds of the OpenTelemetry SDK on demand. Their ES module builds import names that
// `@opentelemetry/api` 1.9 does not export, which is a link error in an application that has that version.
exports.loadCore = () => require("@opentelemetry/core");
exports.loadResources = () => require("@opentelemetry/resources");
exports.loadTraceSdk = () => require("@opentelemetry/sdk-trace");
exports.loadMetricsSdk = () => require("@opentelemetry/sdk-metrics");
exports.loadNodeSdk = () => require("@opentelemetry/sdk-node");
exports.loadContextManagers = () => require("@opentelemetry/context-async-hooks");
exports.loadOtlpTransformer = () => require("@opentelemetry/otlp-transformer");
exports.loadJsonMetricExporter = () => require("@opentelemetry/exporter-metrics-otlp-http");
exports.loadPrometheusExporter = () => require("@opentelemetry/exporter-prometheus");
exports.loadOtlpHttpExporterBase = () => require("@opentelemetry/otlp-exporter-base/node-http");
