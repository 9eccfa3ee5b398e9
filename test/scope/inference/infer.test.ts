import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createOfflineWorkspace } from "../../../src/project/offline-workspace.ts";
import { inferScope } from "../../../src/scope/inference/infer.ts";
import { locateTaskFiles } from "../../../src/scope/inference/locate.ts";
import { Repository } from "../../../src/scope/inference/repository.ts";
import { inferTaskType } from "../../../src/scope/inference/task-type.ts";
import { ZoneClassifier } from "../../../src/scope/zones.ts";

/**
 * Creates a repository from `files` and `commits`. Each commit is a list of paths, oldest commit first; the prefix `+`
 * denotes an addition and `-` a deletion.
 */
function createRepository(files, commits = []) {
  const statuses = { "+": "added", "-": "deleted" };
  const history = commits.map((paths) => ({
    subject: "",
    changes: paths.map((path) => ({ path: path.replace(/^[+-]/, ""), status: statuses[path[0]] ?? "modified" })),
  }));
  return new Repository(files, history.reverse());
}

function inferTestScope(files, seeds, { commits = [], texts = {}, ...task } = {}) {
  const taskFiles = seeds.map((path) => ({ path, reason: "named" }));
  const scope = inferScope(
    createRepository(files, commits),
    { type: "fix", files: taskFiles, ...task },
    (path) => texts[path] ?? "",
  );
  const zones = new ZoneClassifier(scope, undefined, createOfflineWorkspace("/project"));
  return { ...scope, getZone: (path) => zones.classifyPath(`/project/${path}`)?.zone };
}

const createArray = (count, createItem) => Array.from({ length: count }, (_, index) => createItem(index));

describe("test counterparts", () => {
  test.each([
    ["src/job-queue.ts", "test/job-queue.test.ts"],
    ["src/queue/index.js", "src/__tests__/queue.js"],
    ["app/job_queue.py", "tests/unit/test_job_queue.py"],
    ["pkg/queue.go", "pkg/queue_test.go"],
    ["src/main/java/a/JobQueue.java", "src/test/java/a/JobQueueTest.java"],
    ["lib/queue.rb", "spec/queue_spec.rb"],
    ["src/queue.c", "test/test-queue.c"],
  ])("%s and %s are counterparts of each other", (source, counterpart) => {
    const files = [source, counterpart, "test/other.test.ts"];
    expect(inferTestScope(files, [source]).allowedPaths).toEqual([source, counterpart]);
    expect(inferTestScope(files, [counterpart]).allowedPaths).toEqual([counterpart, source]);
  });

  test("a test is the counterpart of the nearest source file with the same name", () => {
    const scope = inferTestScope(
      ["src/mail/utils.ts", "src/pay/utils.ts", "test/pay/utils.test.ts"],
      ["src/mail/utils.ts"],
    );
    expect(scope.allowedPaths).not.toContain("test/pay/utils.test.ts");
    expect(scope.getZone("src/mail/utils.test.ts")).toBe("allowed");
  });

  test("a new test path is allowed for a source file that does not exist yet", () => {
    const scope = inferTestScope(["app/a.py", "tests/test_a.py"], ["app/retry.py"]);
    expect(["app/retry.py", "tests/test_retry.py", "tests/test_a.py"].map(scope.getZone)).toEqual([
      "allowed",
      "allowed",
      "outside",
    ]);
  });
});

describe("with no history", () => {
  const files = [
    ...["package.json", "README.md", "CHANGELOG.md", "docs/guide.md", ".github/workflows/ci.yml"],
    ...["package.json", "src/jobs/queue.ts", "src/jobs/worker.ts", "src/time/clock.ts", "src/mail/send.ts"].map(
      (path) => `packages/api/${path}`,
    ),
    ...["package.json", "src/jobs/queue.ts", "src/jobs/queue.test.ts"].map((path) => `packages/web/${path}`),
  ];
  const seed = "packages/api/src/jobs/queue.ts";

  test.each([
    ["fix", "soft", "outside"],
    ["feat", "allowed", "outside"],
    ["refactor", "allowed", "allowed"],
  ])("a %s makes a sibling %s and the rest of the package %s, and stays in its package", (type, sibling, rest) => {
    const { getZone } = inferTestScope(files, [seed], { type });
    expect(getZone("packages/api/src/jobs/worker.ts")).toBe(sibling);
    expect(getZone("packages/api/src/mail/send.ts")).toBe(rest);
    expect(getZone("packages/web/src/jobs/queue.ts")).toBe("outside");
    expect(getZone("packages/web/src/jobs/queue.test.ts")).toBe("outside");
    expect(getZone("CHANGELOG.md")).toBe("soft");
  });

  test.each([
    ["docs", ["README.md", "docs/new.md"], "package.json"],
    ["chore", ["package.json", "package-lock.json"], seed],
    ["ci", [".github/workflows/new.yml"], "README.md"],
  ])("a %s task allows the paths for its type", (type, inside, outside) => {
    const { getZone } = inferTestScope([...files, "package-lock.json"], [], { type });
    expect(inside.map(getZone)).toEqual(inside.map(() => "allowed"));
    expect(getZone(outside)).toBe("outside");
  });

  test("imported files and importing files are soft", () => {
    const texts = {
      [seed]: 'import { now } from "../time/clock.js";',
      "packages/api/src/mail/send.ts": 'const { push } = require("../jobs/queue");',
    };
    const { getZone } = inferTestScope(files, [seed], { texts });
    expect(["packages/api/src/time/clock.ts", "packages/api/src/mail/send.ts"].map(getZone)).toEqual(["soft", "soft"]);
  });

  test("secrets are protected and their templates are not", () => {
    const { getZone } = inferTestScope(files, [seed]);
    for (const path of [".env", "packages/api/.env.local", "certs/a.pem", "package-lock.json"])
      expect(getZone(path)).toBe("protected");
    for (const path of [".env.example", "packages/api/.env.local.sample"]) expect(getZone(path)).not.toBe("protected");
    expect(getZone("dist/a.js")).toBe("excluded");
  });

  test("a file name is not interpreted as a glob, and a root file is not matched at every depth", () => {
    const { getZone } = inferTestScope(
      ["app/[id]/page.tsx", "app/i/page.tsx", "main.go", "cmd/x/main.go"],
      ["app/[id]/page.tsx", "main.go"],
    );
    expect(getZone("app/[id]/page.tsx")).toBe("allowed");
    expect(["app/i/page.tsx", "cmd/x/main.go"].map(getZone)).not.toContain("allowed");
  });
});

describe("with history", () => {
  const parts = createArray(20, (index) => ({
    source: `src/part${index}.ts`,
    schema: `db/table${(index * 7) % 20}.sql`,
  }));
  const files = [...parts.flatMap(Object.values), "ops/deploy.yml", "notes/first.md"];
  const commits = createArray(200, (index) =>
    index % 5 ? [...Object.values(parts[(index * 3 + (index >> 4)) % 20]), `+notes/${index}.md`] : ["ops/deploy.yml"],
  );

  test("co-changed files are soft, and files that are only frequently changed or adjacent are outside", () => {
    const { getZone, reasons } = inferTestScope(files, ["src/part3.ts"], { commits });
    expect(getZone(parts[3].schema)).toBe("soft");
    expect(reasons[parts[3].schema]).toMatch(/^changed in (\d+) of \1 commits to part3.ts$/);
    expect(getZone("notes/a-new-note.md")).toBe("soft");
    expect(getZone("ops/deploy.yml")).toBe("outside");
    expect(files.filter((path) => getZone(path) === "outside").length).toBeGreaterThan(30);
  });

  test("a moved file keeps its history", () => {
    const moved = files.map((path) => path.replace("src/part3.ts", "lib/part3.ts"));
    const { getZone } = inferTestScope(moved, ["lib/part3.ts"], {
      commits: [...commits, ["-src/part3.ts", "+lib/part3.ts"]],
    });
    expect(getZone(parts[3].schema)).toBe("soft");
  });

  test("a bulk commit does not create co-change relations", () => {
    const others = createArray(60, (index) => `vendor/v${index}/file.txt`);
    const { getZone } = inferTestScope(["src/a.ts", ...others], ["src/a.ts"], {
      commits: createArray(5, () => ["src/a.ts", ...others]),
    });
    expect(new Set(others.map(getZone))).toEqual(new Set(["outside"]));
  });

  test("soft paths from history and learned paths omit protected paths", () => {
    const learned = [".env", "db/table2.sql", "ops/deploy.yml"].map((path) => ({ path, reason: "learned" }));
    const { softAllowedPaths } = inferTestScope(files, ["src/part3.ts"], {
      commits,
      learned,
      protectedPaths: ["db/**"],
    });
    expect(softAllowedPaths.filter((pattern) => /db|env/.test(pattern))).toEqual([]);
    expect(softAllowedPaths).toContain("ops/deploy.yml");
  });
});

test("inference is deterministic, allows the seed, and returns at most 30 soft patterns, each with a reason", () => {
  const segment = fc.constantFrom("src", "test", "a b", "[id]", "(x)", "é", "{a,b}", "!n", "__proto__", "index");
  const path = fc
    .tuple(fc.array(segment, { minLength: 1, maxLength: 3 }), fc.constantFrom(".ts", ".test.ts", ".md"))
    .map(([parts, extension]) => parts.join("/") + extension);
  const project = fc.uniqueArray(path, { minLength: 2, maxLength: 40 }).chain((files) => {
    const change = fc
      .tuple(fc.constantFrom("", "", "+", "-"), fc.constantFrom(...files))
      .map((parts) => parts.join(""));
    return fc.tuple(fc.constant(files), fc.array(fc.array(change, { maxLength: 5 }), { maxLength: 60, size: "max" }));
  });
  fc.assert(
    fc.property(project, ([files, commits]) => {
      const { getZone, ...scope } = inferTestScope(files.slice(1), [files[0]], { commits });
      expect(getZone(files[0])).toBe("allowed");
      expect(scope.softAllowedPaths.length).toBeLessThanOrEqual(30);
      for (const pattern of [...scope.allowedPaths, ...scope.softAllowedPaths])
        expect(scope.reasons[pattern]).toMatch(/\w/);
      expect(inferTestScope(files.slice(1), [files[0]], { commits })).toMatchObject(scope);
    }),
    { seed: 4, numRuns: 60 },
  );
});

describe("locating files from a natural-language description", () => {
  const texts = {
    "src/scheduler/queue.ts": "export class Queue { maxParallelJobs = 4; /* limits concurrency */ }",
    "src/auth/session.ts": "export function login(password) { return expires(cookie); }",
    "src/billing/invoice.ts": "export function total(lines) { return round(tax(lines)); }",
    "src/http/retry.ts": "import { wait } from './wait'; export const backoff = 2;",
    "src/http/ratelimit.ts": "export const bucket = 10;",
    "test/invoice.test.ts": "total(lines); tax; round",
    "docs/billing.md": "How an invoice is totalled, with tax.",
  };
  const locatePaths = (text) =>
    locateTaskFiles(
      createRepository(Object.keys(texts)),
      text,
      inferTaskType(text),
      (path) => texts[path],
      () => true,
    ).map(({ path }) => path);

  test.each([
    ["Fix the concurrency bug in scheduling", "src/scheduler/queue.ts"],
    ["users are logged out because the cookie expires", "src/auth/session.ts"],
    ["Tax is rounded wrongly on invoices", "src/billing/invoice.ts"],
    ["retries happen too fast", "src/http/retry.ts"],
    ["tighten the rate limiting", "src/http/ratelimit.ts"],
    ["raise maxParallelJobs", "src/scheduler/queue.ts"],
    ["docs: explain invoices", "docs/billing.md"],
    ["there is a crash at `session.ts:12`.", "src/auth/session.ts"],
    ["Add src/http/cache.ts", "src/http/cache.ts"],
  ])("%s", (text, path) => {
    expect(locatePaths(text)[0]).toBe(path);
    expect(locatePaths(text).length).toBeLessThanOrEqual(2);
  });

  test("a prohibited file is omitted, and a mentioned document does not disable the source search", () => {
    expect(locatePaths("Fix retry.ts, but don't touch src/auth/session.ts.")).toEqual(["src/http/retry.ts"]);
    expect(locatePaths("Fix the backoff and note it in docs/billing.md")).toContain("src/http/retry.ts");
  });

  test("a description with no matching terms returns no files", () =>
    expect(locatePaths("fix the xylophone")).toEqual([]));
});

test.each([
  ["fix(api): add a check", "fix"],
  ["feat/fix-ups", "feat"],
  ["bugfix/login", "fix"],
  ["fix-scheduler", "fix"],
  ["Please add a retry", "feat"],
  ["Add tests for the queue", "test"],
  ["Update the README", "docs"],
  ["fixtures are slow", "unknown"],
  ["Add a document viewer", "feat"],
  ["Fix the test runner's exit code", "fix"],
])("%s is a task of type %s", (text, type) => expect(inferTaskType(text)).toBe(type));
