/** Applies the SDK's samplers and its W3C propagator to spans that no tracer creates. */
import { defaultTextMapGetter, ROOT_CONTEXT, SpanKind, trace } from "@opentelemetry/api";
import type { Sampler } from "@opentelemetry/sdk-trace";
import { loadCore, loadTraceSdk } from "../sdk/otel-packages.cjs";
import type { SamplerSettings } from "../settings.ts";
import type { RemoteParent } from "./recorded-spans.ts";

/** Returns the sampler that `settings` names. An unknown name gives the default, `parentbased_always_on`. */
export function createSampler({ name = "", ratio = 1 }: SamplerSettings = {}): Sampler {
  const { ParentBasedSampler, TraceIdRatioBasedSampler, AlwaysOffSampler, AlwaysOnSampler } = loadTraceSdk();
  const root = new Map<string, Sampler>([
    ["always_on", new AlwaysOnSampler()],
    ["always_off", new AlwaysOffSampler()],
    ["traceidratio", new TraceIdRatioBasedSampler(ratio)],
  ]).get(name.replace(/^parentbased_/, ""));
  return root && !name.startsWith("parentbased_")
    ? root
    : new ParentBasedSampler({ root: root ?? new AlwaysOnSampler() });
}

/** Returns whether `sampler` selects the trace. The decision is the same for all of its spans, in any process. */
export function isTraceSampled(sampler: Sampler, traceId: string, parent?: RemoteParent): boolean {
  const context = parent
    ? trace.setSpanContext(ROOT_CONTEXT, {
        ...parent,
        traceFlags: parent.traceFlags ?? 1,
        traceState: undefined,
        isRemote: true,
      })
    : ROOT_CONTEXT;
  const { decision } = sampler.shouldSample(context, traceId, "", SpanKind.INTERNAL, {}, []);
  return decision === loadTraceSdk().SamplingDecision.RECORD_AND_SAMPLED;
}

/** Parses the values of `TRACEPARENT` and `TRACESTATE`. Returns undefined if `traceparent` is missing or invalid. */
export function parseRemoteParent(carrier: { traceparent?: string; tracestate?: string }): RemoteParent | undefined {
  const { W3CTraceContextPropagator } = loadCore();
  const parent = trace.getSpanContext(
    new W3CTraceContextPropagator().extract(ROOT_CONTEXT, carrier, defaultTextMapGetter),
  );
  if (!parent) return undefined;
  const { traceId, spanId, traceFlags, traceState } = parent;
  return { traceId, spanId, traceFlags, traceState: traceState?.serialize() || undefined };
}
