import { createRequire } from "node:module";
import { join } from "node:path";
import { context, type MeterProvider, type TracerProvider } from "@opentelemetry/api";
import OpenAI from "openai";
import { installPeers } from "../install-peers.ts";

const PEERS = {
  "@opentelemetry/instrumentation-openai": "0.25.0",
  "@traceloop/instrumentation-openai": "0.27.0",
  "@arizeai/openinference-instrumentation-openai": "4.4.6",
};

const completions = OpenAI.Chat.Completions.prototype;
const originalCreate = completions.create;

/** Calls `patchClass`, undoes its patch of the class, and returns a function that applies the patch to one client. */
export function capturePatch(patchClass: () => void) {
  patchClass();
  const { create } = completions;
  completions.create = originalCreate;
  return (client: OpenAI) => {
    client.chat.completions.create = create;
    return client;
  };
}

/**
 * Returns each peer's patch, with default options. Two peers reject openai 7 by version, so the patches are
 * applied directly.
 */
export function createPeerPatches(tracers: TracerProvider, meters: MeterProvider) {
  const directory = installPeers({ ...PEERS, "@opentelemetry/api": "1.10.0", openai: "7.83.0" });
  const requirePeer = createRequire(join(directory, "index.js"));
  // The peers load a separate copy of the API. Share the context manager so that they also do the work of nesting
  // spans.
  const peerContext = requirePeer("@opentelemetry/api").context;
  for (const name of ["active", "with", "bind"] as const) peerContext[name] = context[name].bind(context);
  return Object.entries(PEERS).map(([name, version]) => {
    const peer = new (requirePeer(name).OpenAIInstrumentation)();
    peer.setTracerProvider(tracers);
    peer.setMeterProvider(meters);
    const wrapClient = capturePatch(() =>
      peer.manuallyInstrument ? peer.manuallyInstrument(OpenAI) : peer.init()[0].patch({ OpenAI }),
    );
    return { name: `${name} ${version}`, wrapClient };
  });
}
