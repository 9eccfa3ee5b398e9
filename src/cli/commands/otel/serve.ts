import { type Command, InvalidArgumentError } from "commander";
import { isHookRecordingEnabled, resolveExportSettings } from "../../../../exporters/settings.ts";
import { startPrometheusServer } from "../../../../exporters/spool/prometheus.ts";
import { readHookTotals } from "../../../../exporters/spool/spool-store.ts";
import { printLine, printWarning } from "../../output.ts";

function parsePort(value: string): number {
  if (/^\d+$/.test(value) && Number(value) >= 1 && Number(value) <= 65_535) return Number(value);
  throw new InvalidArgumentError("Expected a port from 1 to 65535.");
}

export function defineCommand(command: Command): void {
  command.option("--port <port>", "the port (default: 9464)", parsePort).action(async ({ port }: { port?: number }) => {
    const settings = resolveExportSettings(process.env);
    if (!isHookRecordingEnabled(settings))
      printWarning("hooks keep no totals until you run `cg config set prometheus true`");
    const url = await startPrometheusServer(() => readHookTotals(settings.stateDirectory), settings.service, port);
    printLine(`Serving ${url}. Press Ctrl-C to stop.`);
    // The Prometheus exporter unrefs its HTTP server, so this timer keeps the event loop alive.
    setInterval(() => {}, 2 ** 30);
  });
}
