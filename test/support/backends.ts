/** Starts real backends on free loopback ports. `.ci/setup/backends.sh` installs them. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { compileCacheEnv, createTemporaryDirectory, repositoryRoot } from "./cli.ts";
import { findFreePort } from "./collector.ts";

/** Returns true if one of `programs` is not on PATH, except in CI, where the test must run and fail. */
export function shouldSkipForMissingPrograms(...programs: string[]) {
  const directories = process.env.PATH?.split(delimiter) ?? [];
  return !process.env.CI && !programs.every((program) => directories.some((path) => existsSync(join(path, program))));
}

/** Spawns `program` and kills it when the test ends. */
export async function startProgram(program: string, args: string[], env: object = {}) {
  const home = createTemporaryDirectory();
  const child = spawn(program, args, {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, CG_HOME: home, ...compileCacheEnv, ...env },
  });
  child.stderr.resume();
  await once(child, "spawn");
  const exited = once(child, "exit");
  onTestFinished(async () => void (child.kill("SIGKILL") && (await exited)));
  return child;
}

export function waitUntil<Value>(check: () => Promise<Value>) {
  return vi.waitFor(check, { timeout: 45_000, interval: 200 });
}

export async function fetchText(url: string) {
  const response = await fetch(url);
  const text = await response.text();
  expect(response.status, text).toBe(200);
  return text;
}

export const agentProgram = join(repositoryRoot, "test/exporters/fixtures/agent.mjs");

/** Runs the agent `program` once and leaves its Prometheus endpoint open. Resolves to the endpoint's port. */
export async function startMetricsAgent(program = agentProgram) {
  const port = await findFreePort();
  const options = JSON.stringify({ prometheus: port, file: "traces.jsonl" });
  await once((await startProgram(process.execPath, [program, options, "wait"])).stdout, "data");
  await waitUntil(() => fetchText(`http://127.0.0.1:${port}/metrics`));
  return port;
}

/** Starts Jaeger 1.31, which has no OTLP receiver, with its Zipkin receiver enabled. */
export async function startJaeger() {
  const flags = [
    "collector.zipkin.host-port",
    "query.http-server.host-port",
    "query.grpc-server.host-port",
    "admin.http.host-port",
    "collector.grpc-server.host-port",
    "collector.http-server.host-port",
    "http-server.host-port",
    "processor.jaeger-binary.server-host-port",
    "processor.jaeger-compact.server-host-port",
    "processor.zipkin-compact.server-host-port",
  ];
  const ports = new Set<number>();
  while (ports.size < flags.length) ports.add(await findFreePort());
  const [zipkin, query, , , grpc] = [...ports].map((port) => `127.0.0.1:${port}`);
  const addresses = [...ports].map((port, index) => `--${flags[index]}=127.0.0.1:${port}`);
  await startProgram("jaeger-all-in-one", [...addresses, `--reporter.grpc.host-port=${grpc}`], {
    JAEGER_DISABLED: "true",
  });
  await waitUntil(() => fetchText(`http://${query}/api/services`));
  return { zipkin: `http://${zipkin}/api/v2/spans`, query: `http://${query}` };
}

/** Starts otel-tui, a terminal interface on the OpenTelemetry Collector's OTLP receiver. */
export async function startOtelTui() {
  const [http, grpc] = [await findFreePort(), await findFreePort()];
  const home = createTemporaryDirectory();
  const runTmux = (...args: string[]) =>
    execFileSync("tmux", ["-S", join(home, "tmux"), ...args], {
      encoding: "utf8",
      env: { PATH: process.env.PATH, HOME: home },
    });
  const program = `otel-tui --host 127.0.0.1 --http ${http} --grpc ${grpc} --disable-internal-metrics`;
  const pid = runTmux("new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", "300", "-y", "150", ...program.split(" "));
  // otel-tui reloads on SIGHUP, so send SIGKILL. The tmux server exits with it.
  onTestFinished(() => void process.kill(Number.parseInt(pid, 10), "SIGKILL"));
  const url = `http://127.0.0.1:${http}`;
  await waitUntil(() => fetch(url));
  const waitForScreenText = (text: string | RegExp) =>
    waitUntil(async () => expect(runTmux("capture-pane", "-p")).toMatch(text));
  return { url, waitForScreenText, pressKey: (key: string) => runTmux("send-keys", key) };
}
