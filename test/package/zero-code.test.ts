import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import {
  createConverseResponse,
  createGeminiResponse,
  encodeAmazonEvent,
} from "../../examples/support/cloud-replies.ts";
import { formatEventStream, getReplyFormatter } from "../../examples/support/replies.ts";
import manifest from "../../package.json" with { type: "json" };
import { shouldSkipForMissingPrograms, startOtelTui } from "../support/backends.ts";
import { startCollector } from "../support/collector.ts";
import { createSuiteDirectory, createTarball, runProgram } from "./support.ts";

const DROPPED = "constraintguard.constraint.dropped";
const REGISTER = ["--import", "constraintguard/register"];
const AUTO_INSTRUMENTATIONS = ["--import", "@opentelemetry/auto-instrumentations-node/register"];
const SDK_PACKAGES = ["openai", "@anthropic-ai/sdk", "@google/genai", "@aws-sdk/client-bedrock-runtime"];
const ALL_HARNESSES = ["openai", "anthropic", "google-genai", "bedrock"];
const CALLS_PER_CHAT = 4;
const OUTPUT_TOKENS_PER_CALL = 20;
/** These headers have the time or a random value. */
const VARIABLE_HEADERS = ["x-amz-date", "amz-sdk-invocation-id", "authorization", "host"];

const suiteDirectory = createSuiteDirectory();
let tarballPath: string;
beforeAll(async () => {
  tarballPath = await createTarball(suiteDirectory);
});

async function installApplication(name: string, packageSpecs: string[]) {
  const directory = join(suiteDirectory, name);
  cpSync(join(import.meta.dirname, "fixtures/zero-code"), directory, { recursive: true });
  writeFileSync(join(directory, "package.json"), "{}");
  await runProgram("npm", ["install", "--ignore-scripts", ...packageSpecs], directory);
  await runProgram("npm", ["install", "--ignore-scripts", tarballPath], directory);
  return directory;
}

/** Starts a loopback server that emulates the four model APIs and records each request. */
async function startModelServer() {
  const requests: { path: string; headers: object; body: string }[] = [];
  const server = createServer(async (request, response) => {
    const { url: path = "" } = request;
    const body = await text(request);
    const headers = Object.entries(request.headers).filter(([name]) => !VARIABLE_HEADERS.includes(name));
    const count = requests.push({ path, headers, body });
    const isBedrock = path.includes("/converse");
    const isGemini = /generateContent/i.test(path);
    const formatReply = isBedrock ? createConverseResponse : isGemini ? createGeminiResponse : getReplyFormatter(path);
    const { whole, events } = formatReply({ id: `reply_${count}`, text: `Step ${count} is done.` });
    const isStream = /stream/i.test(path) || JSON.parse(body).stream;
    response.writeHead(200, { "content-type": isStream ? "text/event-stream" : "application/json" });
    if (!isStream) response.end(JSON.stringify(whole));
    else response.end(isBedrock ? Buffer.concat(events.map(encodeAmazonEvent)) : formatEventStream(events));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return { requests, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** Runs Node with `args` against a model server and a collector, and returns what they received. */
async function runApplication(directory: string, args: string[], extraEnv: object = {}) {
  const [{ requests, url }, collector] = await Promise.all([startModelServer(), startCollector()]);
  const env = {
    MODEL_URL: url,
    CG_HOME: join(directory, "home"),
    AWS_EC2_METADATA_DISABLED: "true",
    OTEL_NODE_RESOURCE_DETECTORS: "env",
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_SERVICE_NAME: "shop",
    ...extraEnv,
  };
  const { stderr } = await runProgram("node", args, directory, { env }).catch((error) => ({ stderr: error.message }));
  const { spans, bodies } = collector;
  const tokenPoints = bodies
    .flatMap((body) => (body.startsWith("{") && JSON.parse(body).resourceMetrics) || [])
    .flatMap(({ scopeMetrics }) => scopeMetrics.flatMap(({ metrics }) => metrics))
    .filter(({ name }) => /^gen_ai\.client\.(token\.usage|inference\.usage\.output_tokens)$/.test(name))
    .flatMap(({ name, histogram, sum }) =>
      (histogram ?? sum).dataPoints
        .filter(({ attributes }) => /output/.test(name + JSON.stringify(attributes)))
        .map((point) => ({ name, ...point })),
    );
  const droppedSpans = spans.filter(({ name }) => name === DROPPED);
  return {
    requests,
    stderr,
    droppedSpans,
    droppedHarnesses: droppedSpans.map(({ attributes }) => attributes["constraintguard.harness"]).sort(),
    spanTokenCount: spans.reduce(
      (sum, { attributes }) => sum + Number(attributes["gen_ai.usage.output_tokens"] ?? 0),
      0,
    ),
    metricTokenCount: tokenPoints.reduce((sum, point) => sum + Number(point.sum ?? point.asInt ?? point.asDouble), 0),
  };
}

function assertChatsAreRecordedOnce(result: Awaited<ReturnType<typeof runApplication>>, harnesses: string[]) {
  const tokenCount = harnesses.length * CALLS_PER_CHAT * OUTPUT_TOKENS_PER_CALL;
  expect(result.stderr).toBe("");
  expect(result.droppedHarnesses).toEqual(harnesses.toSorted());
  expect(result.spanTokenCount).toBe(tokenCount);
  expect(result.metricTokenCount).toBe(tokenCount);
}

describe("with the latest SDKs", () => {
  let directory: string;
  beforeAll(async () => {
    const sdkSpecs = SDK_PACKAGES.map((name) => `${name}@${manifest.devDependencies[name]}`);
    directory = await installApplication("latest", [...sdkSpecs, "@opentelemetry/auto-instrumentations-node"]);
  });

  test.each([
    ["app.mjs", ""],
    ["app.mjs", "1"],
    ["app.cjs", ""],
    ["app.cjs", "1"],
  ])("%s with STREAM=%s reports each loss, and sends the same bodies and headers", async (fileName, STREAM) => {
    const result = await runApplication(directory, [...REGISTER, fileName], { STREAM });
    assertChatsAreRecordedOnce(result, ALL_HARNESSES);
    expect(result.requests).toEqual((await runApplication(directory, [fileName], { STREAM })).requests);
  });

  test.skipIf(shouldSkipForMissingPrograms("otel-tui", "tmux"))("a real OTLP receiver shows the loss", async () => {
    const { url, waitForScreenText, pressKey } = await startOtelTui();
    const env = { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: undefined };
    expect((await runApplication(directory, [...REGISTER, "openai-app.mjs"], env)).stderr).toBe("");
    await waitForScreenText(/(invoke_agent.*){4}/s);
    // The list has a row for each turn, and the window first loses the rule in the third.
    for (const key of ["Down", "Down", "Enter"]) pressKey(key);
    await waitForScreenText("constraintguard.compaction");
    // The timeline truncates names, so the third span is selected to show its details.
    for (const key of ["Down", "Down"]) pressKey(key);
    await waitForScreenText(`name: ${DROPPED}`);
  });

  test.each([
    ["before", "app.mjs", [...REGISTER, ...AUTO_INSTRUMENTATIONS]],
    ["after", "app.mjs", [...AUTO_INSTRUMENTATIONS, ...REGISTER]],
    ["before", "app.cjs", [...REGISTER, ...AUTO_INSTRUMENTATIONS]],
    ["after", "app.cjs", [...AUTO_INSTRUMENTATIONS, ...REGISTER]],
  ])("%s auto-instrumentations-node, %s counts no token twice", async (_order, fileName, flags) => {
    assertChatsAreRecordedOnce(await runApplication(directory, [...flags, fileName]), ALL_HARNESSES);
  });

  test("beside the loader hook of @opentelemetry/instrumentation, streams count no token twice", async () => {
    const flags = ["--no-warnings", "--experimental-loader=@opentelemetry/instrumentation/hook.mjs"];
    const args = [...flags, ...AUTO_INSTRUMENTATIONS, ...REGISTER, "app.mjs"];
    assertChatsAreRecordedOnce(await runApplication(directory, args, { STREAM: "1" }), ALL_HARNESSES);
  });

  test.each([
    ["app.mjs", []],
    ["app.cjs", REGISTER],
  ])("the instrumentation in NodeSDK records %s once, with the flags %j", async (fileName, flags) => {
    const result = await runApplication(directory, [...flags, "--import", "./node-sdk.mjs", fileName]);
    assertChatsAreRecordedOnce(result, ALL_HARNESSES);
    expect(result.droppedSpans[0].resource["service.name"]).toBe("application-sdk");
  });

  test("an SDK that the application starts after its first calls receives the later ones", async () => {
    const { droppedSpans, stderr } = await runApplication(directory, [...REGISTER, "late-sdk-app.mjs"]);
    expect(stderr).toBe("");
    expect(droppedSpans.map(({ resource }) => resource["service.name"]).sort()).toEqual(["application-sdk", "shop"]);
  });

  test("a client that is also wrapped by hand is exported once", async () => {
    assertChatsAreRecordedOnce(await runApplication(directory, [...REGISTER, "wrapped-app.mjs"]), ["openai"]);
  });

  test.each(["signal", "call"])("spans are exported when the process exits by a %s", async (EXIT) => {
    const result = await runApplication(directory, [...REGISTER, "openai-app.mjs"], { EXIT });
    expect(result.stderr).toContain("Command failed");
    expect(result.droppedHarnesses).toEqual(["openai"]);
  });

  test("CG_MODE=enforce sends the policy of constraintguard.json and the lost rule", async () => {
    const projectDirectory = join(directory, "project");
    mkdirSync(projectDirectory);
    writeFileSync(join(projectDirectory, "constraintguard.json"), '{ "constraints": ["Never force-push."] }');
    const { requests } = await runApplication(projectDirectory, [...REGISTER, "../app.mjs"], { CG_MODE: "enforce" });
    expect(requests).toHaveLength(ALL_HARNESSES.length * CALLS_PER_CHAT);
    for (const { body } of requests) expect(body).toMatch(/^(?=.*Never force-push\.)(?=.*Never push to main\.)/);
  });

  test("an SDK that is too old is reported once, and still loads", async () => {
    const packageDirectory = join(directory, "old/node_modules/openai");
    mkdirSync(packageDirectory, { recursive: true });
    writeFileSync(join(packageDirectory, "package.json"), '{ "name": "openai", "version": "4.104.0" }');
    writeFileSync(join(packageDirectory, "index.js"), "exports.OpenAI = class {};");
    for (const program of ['require("openai")', 'import("openai")']) {
      const { stderr } = await runApplication(join(directory, "old"), [...REGISTER, "-e", program]);
      expect(stderr.match(/CG_UNSUPPORTED_SDK.*openai 4\.104\.0 .*version 6\.0\.0 or later/g)).toHaveLength(1);
      expect(stderr).not.toContain("Command failed");
    }
  });
});

describe("on OpenTelemetry SDK 2, with a version of openai that its instrumentation also patches", () => {
  let directory: string;
  beforeAll(async () => {
    const packageSpecs = [
      "@opentelemetry/api@1.9.1",
      "openai@6.49.0",
      "@opentelemetry/auto-instrumentations-node@0.81.2",
    ];
    directory = await installApplication("sdk 2", packageSpecs);
  });

  test.each([
    ["openai-app.mjs", REGISTER],
    ["openai-app.mjs", ["--import", "./node-sdk.mjs"]],
    ["openai-app.cjs", [...REGISTER, ...AUTO_INSTRUMENTATIONS]],
    ["openai-app.cjs", [...AUTO_INSTRUMENTATIONS, ...REGISTER]],
  ])("%s is recorded once with %j", async (fileName, flags) => {
    assertChatsAreRecordedOnce(await runApplication(directory, [...flags, fileName]), ["openai"]);
  });
});
