import { cpSync, existsSync, globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { beforeAll, describe, expect, test } from "vitest";
import { repositoryRoot } from "../support/cli.ts";
import { startCollector } from "../support/collector.ts";
import { createTranscript } from "../support/transcripts.ts";
import { createSuiteDirectory, createTarball, runProgram } from "./support.ts";

const manifestPath = join(repositoryRoot, "package.json");
const manifestText = readFileSync(manifestPath, "utf8");
const manifest = JSON.parse(manifestText);
const gitUrl = `git+${pathToFileURL(repositoryRoot)}`;
const suiteDirectory = createSuiteDirectory();
let tarballPath: string;
beforeAll(async () => {
  tarballPath = await createTarball(suiteDirectory);
});

const getToolPath = (name: string) => join(repositoryRoot, "node_modules/.bin", name);
const getDevDependencySpec = (name: string) => `${name}@${manifest.devDependencies[name]}`;

/** Creates a project directory with an empty package.json and a copy of the fixtures, and returns its path. */
function createApplication(name: string) {
  const directory = join(suiteDirectory, name);
  mkdirSync(directory);
  writeFileSync(join(directory, "package.json"), "{}");
  cpSync(join(import.meta.dirname, "fixtures"), directory, { recursive: true });
  return directory;
}

/** Asserts that the executable at `cgPath` audits a transcript, and exports its spans to a file and to a collector. */
async function assertCliWorks(cgPath: string, cwd: string) {
  const options = { env: { CG_HOME: join(cwd, "home") } };
  const steps = [{ prompt: "Never push to main." }, { compact: "Nothing." }, { say: "OK" }];
  writeFileSync(join(cwd, "a.jsonl"), createTranscript("codex", steps));
  const { stdout } = await runProgram(cgPath, ["audit", "a.jsonl", "--html", "a.html"], cwd, options);
  expect(stdout).toContain("Never push to main.");
  const mockCollector = await startCollector();
  const traceArgs = ["otel", "trace", "a.jsonl", "--out", "spans.json", "--endpoint", mockCollector.url];
  await runProgram(cgPath, traceArgs, cwd, options);
  expect(readFileSync(join(cwd, "spans.json"), "utf8")).toContain("constraintguard.compaction");
  expect(mockCollector.spans.map(({ name }) => name)).toContain("constraintguard.compaction");
}

describe("the tarball", () => {
  test("passes publint and are-the-types-wrong", async () => {
    const publint = await runProgram(getToolPath("publint"), ["run", tarballPath, "--strict"], suiteDirectory);
    expect(publint.stdout).toContain("All good");
    const attwArgs = [tarballPath, "--profile", "esm-only", "--no-emoji"];
    expect((await runProgram(getToolPath("attw"), attwArgs, suiteDirectory)).stdout).toContain("node16 (from ESM): OK");
  });

  test("is created without a lasting change to package.json", () => {
    expect(readFileSync(manifestPath, "utf8")).toBe(manifestText);
  });

  test("declares exactly the packages that the library contains or that dist loads", () => {
    const readFiles = (pattern: string) =>
      globSync(pattern, { cwd: repositoryRoot }).map((path) => readFileSync(join(repositoryRoot, path), "utf8"));
    const findPackageNames = (sources: string[], prefix: string) => {
      const pattern = new RegExp(`${prefix}((?:@[\\w-]+/)?[\\w-]+)["/]`, "gm");
      return sources.flatMap((source) => [...source.matchAll(pattern)].map(([, name]) => name));
    };
    const usedPackages = new Set([
      ...findPackageNames(readFiles("dist/*.js"), '^(?:(?:import|\\}).* from "|// node_modules/)'),
      ...findPackageNames(readFiles("dist/*.cjs"), '\\brequire\\("(?=@opentelemetry/)'),
      ...findPackageNames(readFiles("dist/lazy-dependencies.cjs"), '\\brequire\\("'),
      ...findPackageNames(readFiles("dist/*.cjs"), '^exports\\..*\\brequire\\("'),
    ]);
    const peers = new Set(Object.keys(manifest.peerDependencies));
    expect([...usedPackages.difference(peers)].sort()).toEqual(Object.keys(manifest.dependencies));
  });
});

describe.each([
  ["a tarball", () => tarballPath],
  ["a git URL", () => gitUrl],
])("from %s", (sourceName, getPackageSpec) => {
  test("a global installation provides cg", async () => {
    const directory = createApplication(`global from ${sourceName}`);
    await runProgram(
      "npm",
      ["install", "--global", "--prefix", join(directory, "prefix"), getPackageSpec()],
      directory,
    );
    await assertCliWorks(join(directory, "prefix/bin/cg"), directory);
  });

  test("a local installation provides cg, the schemas and every subpath export", async () => {
    const directory = createApplication(`local from ${sourceName}`);
    const peerSpecs = Object.keys(manifest.peerDependencies).map(getDevDependencySpec);
    await runProgram("npm", ["install", "--omit=optional", getPackageSpec(), ...peerSpecs], directory);
    await assertCliWorks(join(directory, "node_modules/.bin/cg"), directory);
    expect(existsSync(join(directory, "node_modules/constraintguard/schemas/policy.schema.json"))).toBe(true);
    for (const subpath of Object.keys(manifest.exports).filter((key) => manifest.exports[key].types)) {
      const specifier = JSON.stringify(join("constraintguard", subpath));
      const program = `import(${specifier}).then((namespace) =>
        console.log(Object.keys(namespace).length, Object.keys(require(${specifier})).length))`;
      expect((await runProgram("node", ["-e", program], directory)).stdout, subpath).toMatch(/^([1-9]\d*) \1\n$/);
    }
  });
});

describe.each([
  { sdkVersion: 2, packageSpecs: ["@opentelemetry/api@1.9.1", "@opentelemetry/sdk-trace@2.12.2", "openai@6.49.0"] },
  {
    sdkVersion: 3,
    packageSpecs: [
      "@opentelemetry/sdk-trace@3",
      ...["@opentelemetry/api", "openai", "@types/node"].map(getDevDependencySpec),
    ],
  },
])("in an application on OpenTelemetry SDK $sdkVersion", ({ sdkVersion, packageSpecs }) => {
  let directory: string;
  let installStderr: string;
  beforeAll(async () => {
    directory = createApplication(`sdk ${sdkVersion}`);
    await runProgram("npm", ["install", ...packageSpecs], directory);
    installStderr = (await runProgram("npm", ["install", tarballPath], directory)).stderr;
    for (const [format, outfile] of [
      ["esm", "bundle.mjs"],
      ["cjs", "bundle.cjs"],
    ] as const) {
      // OpenTelemetry SDK 2 is CommonJS, so an ESM bundle that contains it must define `require`.
      const needsRequire = format === "esm" && sdkVersion === 2;
      const js = needsRequire
        ? 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);'
        : "";
      const entryPoints = ["with-import.mjs"];
      buildSync({
        absWorkingDir: directory,
        entryPoints,
        bundle: true,
        platform: "node",
        format,
        outfile,
        banner: { js },
      });
    }
  });

  test("npm prints no warning about the install scripts of this package", () => {
    expect(installStderr).not.toMatch(/install-scripts +constraintguard/);
  });

  test.each(["with-import.mjs", "with-require.cjs", "bundle.mjs", "bundle.cjs"])(
    "%s pins the rule and emits spans",
    async (fileName) => {
      expect(JSON.parse((await runProgram("node", [fileName], directory)).stdout)).toEqual({
        isPinned: true,
        spanNames: expect.arrayContaining(["invoke_agent", "chat test", "constraintguard.constraint.dropped"]),
      });
    },
  );

  test.each([
    ["http/json", "parentbased_always_on", ["/v1/metrics", "/v1/traces"]],
    ["HTTP/PROTOBUF", "traceidratio", ["/v1/metrics", "/v1/traces"]],
    ["http/json", "ALWAYS_OFF", ["/v1/metrics"]],
  ])("startTelemetry exports over %s with the sampler %s", async (protocol, sampler, expectedPaths) => {
    const mockCollector = await startCollector();
    const env = {
      CG_HOME: join(directory, "home"),
      OTEL_EXPORTER_OTLP_ENDPOINT: mockCollector.url,
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
      OTEL_TRACES_SAMPLER: sampler,
    };
    await runProgram("node", ["with-start-telemetry.mjs"], directory, { env });
    expect(mockCollector.requests.map(({ path }) => path).sort()).toEqual(expectedPaths);
    if (sampler !== "parentbased_always_on") return;
    const spansByName = new Map(mockCollector.spans.map((span) => [span.name, span]));
    expect(spansByName.get("invoke_agent")).toMatchObject({
      parentSpanId: spansByName.get("handle request").spanId,
      resource: { "service.name": "shop" },
    });
  });

  test("the locally installed cg exports spans", () =>
    assertCliWorks(join(directory, "node_modules/.bin/cg"), directory));

  test("importing the library loads no SDK and registers nothing", async () => {
    const program = `const urls = [];
      require("node:module").registerHooks({ load: (url, context, nextLoad) => (urls.push(url), nextLoad(url, context)) });
      const globalCount = Reflect.ownKeys(globalThis).length;
      require("constraintguard");
      const sdkUrls = urls.filter((url) => /node_modules.(@opentelemetry.(?!api)|openai)/.test(url));
      console.log(JSON.stringify([Reflect.ownKeys(globalThis).length - globalCount, sdkUrls]));`;
    expect(JSON.parse((await runProgram("node", ["-e", program], directory)).stdout)).toEqual([0, []]);
  });

  test("startTelemetry exports to the console", async () => {
    const env = { CG_HOME: join(directory, "home"), OTEL_TRACES_EXPORTER: "Console", OTEL_METRICS_EXPORTER: "NONE" };
    const { stdout } = await runProgram("node", ["with-start-telemetry.mjs"], directory, { env });
    expect(stdout).toContain("invoke_agent");
  });

  test("startTelemetry sends no header of the ambient collector to another endpoint", async () => {
    const [ambientCollector, mockCollector] = [await startCollector(), await startCollector()];
    const env = {
      CG_HOME: join(directory, "home"),
      CG_OTLP_ENDPOINT: mockCollector.url,
      OTEL_EXPORTER_OTLP_ENDPOINT: ambientCollector.url,
      OTEL_EXPORTER_OTLP_HEADERS: "key=k",
      OTEL_EXPORTER_OTLP_PROTOCOL: "grpc",
    };
    await runProgram("node", ["with-start-telemetry.mjs"], directory, { env });
    expect(mockCollector.requests.map(({ headers }) => headers.key)).toEqual([undefined, undefined]);
  });

  test.runIf(sdkVersion === 2)("startTelemetry reports that the Zipkin exporter requires API 1.10", async () => {
    const env = { CG_HOME: join(directory, "home"), OTEL_TRACES_EXPORTER: "zipkin" };
    await expect(runProgram("node", ["with-start-telemetry.mjs"], directory, { env })).rejects.toThrow(
      "@opentelemetry/api 1.10 or later",
    );
  });

  test.runIf(sdkVersion === 3)("npm prints no peer warning, and the dependency tree is valid", async () => {
    expect(installStderr).not.toMatch(/ERESOLVE|peer/);
    await runProgram("npm", ["ls", "--all"], directory);
  });

  test.runIf(sdkVersion === 3)("a stack trace contains the TypeScript file and line", async () => {
    const program = `try { require("constraintguard").createGuard({ root: "" }); } catch (error) { console.log(error.stack); }`;
    const { stdout } = await runProgram("node", ["--enable-source-maps", "-e", program], directory);
    const [, sourcePath, lineNumber] = /constraintguard\/(src\/\S+\.ts):(\d+)/.exec(stdout) ?? [];
    const sourceLines = readFileSync(join(repositoryRoot, sourcePath), "utf8").split("\n");
    expect(sourceLines[Number(lineNumber) - 1]).toContain("new ConstraintGuardError");
  });

  test.runIf(sdkVersion === 3)("the declarations compile without skipLibCheck and omit internal members", async () => {
    const compilerOptions = ["--noEmit", "--strict", "--module", "nodenext", "--types", "node"];
    await runProgram(getToolPath("tsc"), [...compilerOptions, "consumer.mts"], directory);
    for (const path of globSync("node_modules/constraintguard/dist/types/**/*.d.ts", { cwd: directory })) {
      expect(readFileSync(join(directory, path), "utf8"), path).not.toContain("@internal");
    }
  });
});
