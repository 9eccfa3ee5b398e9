import * as conventions from "@opentelemetry/semantic-conventions/incubating";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  OUTSIDE_PROJECT,
  redactPath,
  resolveContentSettings,
  truncateList,
  truncateValue,
} from "../../src/telemetry/content.ts";
import { getDataPoints, METRIC_NAMES, recordFindingMetrics } from "../../src/telemetry/metrics.ts";
import { ATTRIBUTES } from "../../src/telemetry/names.ts";
import { describeFinding } from "../../src/telemetry/spans.ts";
import { collectScenarioFindings, SECRET } from "../support/findings.ts";

const defaultContext = { harness: "claude-code", conversationId: "story", content: false, ruleText: false };

async function describeScenarioSpans(settings = {}) {
  return (await collectScenarioFindings()).map((finding) =>
    describeFinding(finding, { ...defaultContext, ...settings }),
  );
}

describe("spans", () => {
  test("every attribute is in the registry, with its type", async () => {
    const spans = await describeScenarioSpans({ content: true });
    const typePredicates = {
      string: (value) => typeof value === "string",
      int: Number.isInteger,
      double: Number.isFinite,
      boolean: (value) => typeof value === "boolean",
      "string[]": (value) => value.every((item) => typeof item === "string"),
    };
    expect(new Set(spans.map(({ name }) => name.split(" ")[0])).size).toBe(8);
    for (const [name, value] of spans.flatMap(({ attributes }) => Object.entries(attributes))) {
      expect(typePredicates[ATTRIBUTES[name][0]](value), name).toBe(true);
    }
  });

  test("model and tool calls follow the GenAI conventions", async () => {
    const spans = await describeScenarioSpans();
    const chats = spans.filter(({ name }) => name === "chat claude-test");
    expect(chats[0]).toMatchObject({
      kind: 2,
      attributes: {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic",
        "gen_ai.request.model": "claude-test",
        "gen_ai.conversation.id": "story",
        "gen_ai.usage.input_tokens": 1010,
        "gen_ai.usage.cache_read.input_tokens": 1000,
        "gen_ai.usage.output_tokens": 20,
      },
    });
    const compactionIndex = spans.findIndex(({ name }) => name === "constraintguard.compaction");
    expect(chats.map(({ attributes }) => attributes["gen_ai.conversation.compacted"])).toEqual(
      chats.map((span) => spans.indexOf(span) > compactionIndex || undefined),
    );
    expect(spans.findLast(({ name }) => name === "execute_tool Bash")).toMatchObject({
      kind: 0,
      attributes: { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "Bash", "error.type": "tool_error" },
    });
  });

  test("every attribute outside the constraintguard and gen_ai namespaces is in the semantic conventions", () => {
    const names = Object.keys(ATTRIBUTES).filter((name) => !/^(constraintguard|gen_ai)\./.test(name));
    expect(Object.values(conventions)).toEqual(expect.arrayContaining(names));
  });

  test("gen_ai.conversation.id is omitted if conversationId is undefined", async () => {
    for (const span of await describeScenarioSpans({ conversationId: undefined })) {
      expect(span.attributes).not.toHaveProperty(["gen_ai.conversation.id"]);
    }
  });

  test("a compaction with only unknown verdicts has no score", async () => {
    const compaction = (await collectScenarioFindings()).find(({ type }) => type === "compaction");
    const verdicts = compaction.verdicts.map((ruleVerdict) => ({ ...ruleVerdict, verdict: "unknown" }));
    const { attributes } = describeFinding({ ...compaction, verdicts }, defaultContext);
    expect(attributes).not.toHaveProperty(["constraintguard.conformance.score"]);
    expect(attributes["constraintguard.conformance.unknown.count"]).toBe(verdicts.length);
    expect(attributes["constraintguard.conformance.dropped.count"]).toBe(0);
  });

  test("the score excludes resent rules", async () => {
    const compaction = (await collectScenarioFindings()).find(({ type }) => type === "compaction");
    const [ruleVerdict] = compaction.verdicts;
    const verdicts = [
      { ...ruleVerdict, verdict: "kept", resent: true },
      { ...ruleVerdict, verdict: "dropped" },
    ];
    const { attributes } = describeFinding({ ...compaction, verdicts }, defaultContext);
    expect(attributes["constraintguard.conformance.score"]).toBe(0);
  });
});

describe("content", () => {
  const findAttributesWithSecret = (spans) =>
    new Set(
      spans.flatMap(({ attributes }) =>
        Object.keys(attributes).filter((name) => `${attributes[name]}`.includes(SECRET)),
      ),
    );

  test("is absent by default, from spans and from metrics", async () => {
    const totals = {};
    for (const finding of await collectScenarioFindings()) recordFindingMetrics(finding, "claude-code", totals);
    const exported = JSON.stringify([await describeScenarioSpans(), totals]);
    expect(exported).not.toContain(SECRET);
    expect(exported).not.toMatch(/never-edit|\/tmp\/|\/srv/);
    expect(exported).toContain("src/login.ts");
    expect(exported).toContain("no-force-push");
  });

  test("the rule text setting exports rule text and nothing else", async () => {
    expect(findAttributesWithSecret(await describeScenarioSpans({ ruleText: true }))).toEqual(
      new Set(["constraintguard.constraint.text"]),
    );
  });

  test("when it is on, arguments, commands and absolute paths are exported", async () => {
    expect([...findAttributesWithSecret(await describeScenarioSpans({ content: true }))]).toEqual(
      expect.arrayContaining([
        "gen_ai.tool.call.arguments",
        "constraintguard.waste.path",
        "constraintguard.constraint.text",
      ]),
    );
  });

  test("an error message given as a type is not exported", async () => {
    const chat = (await collectScenarioFindings()).find(({ type }) => type === "chat");
    const getExportedErrorType = (errorType) =>
      describeFinding({ ...chat, errorType }, defaultContext).attributes["error.type"];
    expect([getExportedErrorType("RateLimitError"), getExportedErrorType(`bad key ${SECRET}`)]).toEqual([
      "RateLimitError",
      "_OTHER",
    ]);
  });

  test.each([
    "/etc/passwd",
    "~/a",
    "C:\\Users\\a",
    "c:/a",
    "\\\\host\\share",
    "../a",
    "a/../../b",
    "https://a.example/?k",
    "file:a",
  ])("%s is outside the project", (path) => expect(redactPath(path, defaultContext)).toBe(OUTSIDE_PROJECT));

  test.each(["src/a.ts", ".env", "a..b/c", "docs/my notes.md", "app/[id]/页.tsx"])("%s is inside", (path) =>
    expect(redactPath(path, defaultContext)).toBe(path),
  );

  test.each([
    ["true", true],
    [" TRUE ", true],
    ["SPAN_ONLY", true],
    ["SPAN_AND_EVENT", true],
    ["EVENT_ONLY", false],
    ["NO_CONTENT", false],
    ["false", false],
  ])("the standard variable set to %j overrides the config", (value, content) => {
    const env = { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: value };
    expect(resolveContentSettings(env, { content: !content })).toEqual({ content, ruleText: content });
  });
});

describe("limits", () => {
  const characterArbitrary = fc.oneof(fc.constantFrom("a", "é", "界", "😀", "\ud83d", "\ude00"));
  const textArbitrary = fc
    .tuple(fc.string({ unit: characterArbitrary }), fc.nat(900))
    .map(([part, repeatCount]) => part.repeat(repeatCount));

  test("a value is valid Unicode of under 2,048 bytes, and a short value is not truncated", () => {
    fc.assert(
      fc.property(textArbitrary, (value) => {
        const truncatedValue = truncateValue(value);
        expect(Buffer.byteLength(truncatedValue)).toBeLessThan(2048);
        expect(truncatedValue.isWellFormed()).toBe(true);
        if (Buffer.byteLength(value) < 1990) expect(truncatedValue).toBe(value.toWellFormed());
      }),
      { seed: 1 },
    );
  });

  test("a list stays under the limit when a backend joins it", () => {
    fc.assert(
      fc.property(fc.array(textArbitrary, { minLength: 1 }), (items) => {
        expect(Buffer.byteLength(truncateList(items).join())).toBeLessThan(2048);
        expect(truncateList(items).length).toBeGreaterThan(0);
      }),
      { seed: 1 },
    );
  });

  test("a turn with thousands of rules reports the full count and truncates the id list", async () => {
    const turn = (await collectScenarioFindings()).find(({ type }) => type === "turn");
    const rules = Array.from({ length: 5000 }, (_, index) => ({ ...turn.rules[0], exportId: `rule-${index}` }));
    const { attributes } = describeFinding({ ...turn, rules }, defaultContext);
    expect(attributes["constraintguard.constraints.count"]).toBe(5000);
    expect(attributes["constraintguard.constraints.ids"]).toHaveLength(64);
  });

  test("no metric label contains a path or an id", async () => {
    const totals = {};
    for (const finding of await collectScenarioFindings()) recordFindingMetrics(finding, "codex", totals);
    const values = METRIC_NAMES.flatMap((name) => getDataPoints(totals, name)).flatMap((point) =>
      Object.values(point.attributes),
    );
    expect(values.length).toBeGreaterThan(30);
    for (const value of values) expect(String(value)).toMatch(/^(?:[a-z_]+|claude-test)$/);
  });
});
