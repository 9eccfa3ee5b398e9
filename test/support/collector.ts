import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { onTestFinished } from "vitest";

function decodeAnyValue(value) {
  return value.arrayValue ? value.arrayValue.values.map(decodeAnyValue) : Object.values(value)[0];
}

export function decodeAttributes({ attributes }) {
  return Object.fromEntries(attributes.map(({ key, value }) => [key, decodeAnyValue(value)]));
}

/** Returns the spans of an OTLP JSON `request`, with `attributes` and `resource` decoded to plain objects. */
export function extractSpans(request) {
  return (request.resourceSpans ?? []).flatMap(({ resource, scopeSpans }) =>
    scopeSpans.flatMap(({ spans }) =>
      spans.map((span) => ({ ...span, attributes: decodeAttributes(span), resource: decodeAttributes(resource) })),
    ),
  );
}

/** Returns the data points of the sum metrics in an OTLP JSON `request`. */
export function extractDataPoints(request) {
  return (request.resourceMetrics ?? []).flatMap(({ resource, scopeMetrics }) =>
    scopeMetrics.flatMap(({ metrics }) =>
      metrics.flatMap(({ name, unit, sum }) =>
        (sum?.dataPoints ?? []).map((point) => ({
          ...point,
          name,
          unit,
          temporality: sum.aggregationTemporality,
          value: Number(point.asDouble ?? point.asInt),
          attributes: decodeAttributes(point),
          resource: decodeAttributes(resource),
        })),
      ),
    ),
  );
}

/** Resolves to a TCP port on 127.0.0.1 that has no listener. */
export async function findFreePort() {
  const server = createServer();
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/**
 * Starts a mock OTLP/HTTP collector on 127.0.0.1 that stops when the test finishes. A test can set `interceptRequest`
 * to write the response itself. If that function returns true, the request body is not stored.
 */
export async function startCollector(port = 0) {
  const mockCollector = {
    url: "",
    spans: [] as ReturnType<typeof extractSpans>,
    metrics: [] as ReturnType<typeof extractDataPoints>,
    bodies: [] as string[],
    requests: [] as { path: string; headers: IncomingHttpHeaders }[],
    interceptRequest: undefined as ((response: ServerResponse, path: string) => boolean) | undefined,
  };
  const server = createServer(async (request, response) => {
    const { url: path = "", headers } = request;
    const bytes = await buffer(request).catch(() => undefined);
    if (!bytes) return;
    mockCollector.requests.push({ path, headers });
    if (mockCollector.interceptRequest?.(response, path)) return;
    const body = (headers["content-encoding"] === "gzip" ? gunzipSync(bytes) : bytes).toString();
    mockCollector.bodies.push(body);
    const isJson = headers["content-type"] === "application/json";
    if (isJson) mockCollector.spans.push(...extractSpans(JSON.parse(body)));
    if (isJson) mockCollector.metrics.push(...extractDataPoints(JSON.parse(body)));
    if (!response.writableEnded) response.end(isJson ? "{}" : "");
  });
  await new Promise<void>((resolve) => server.listen(port, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  mockCollector.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return mockCollector;
}

/** Makes `collector` store each request immediately and respond after `delayMs`. */
export function delayResponses(collector, delayMs: number) {
  collector.interceptRequest = (response) => {
    const endResponse = response.end.bind(response);
    response.end = (body) => setTimeout(() => endResponse(body), delayMs);
    return false;
  };
}
