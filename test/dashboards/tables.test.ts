import { describe, expect, test } from "vitest";
import { dashboard, getPanel, getPanelQueries, getVariable, panels } from "../support/dashboard.ts";
import { createSeriesFrames, createSpanFrames, evaluateTable, shouldSkipGrafanaTests } from "./grafana.ts";

const RULE = "span.constraintguard.constraint.id";
const queries = Object.entries(getPanelQueries("tempo"));
const getAttributeLists = (pattern: RegExp) =>
  queries.flatMap(([title, query]) => {
    const attributes = pattern.exec(query)?.[1].split(", ");
    return attributes ? [{ title, attributes }] : [];
  });
const rankings = getAttributeLists(/ by \((.+?)\)/);
const spanTables = getAttributeLists(/ select\((.+?)\)/);

test("every table is a ranking or a span table, and no ranking exceeds Tempo's five grouping attributes", () => {
  expect(rankings.length + spanTables.length).toBe(panels.filter(({ type }) => type === "table").length);
  expect(Math.max(...rankings.map(({ attributes }) => attributes.length))).toBe(5);
});

describe.skipIf(shouldSkipGrafanaTests)(
  "with Grafana's transformations and overrides",
  { tags: ["integration"] },
  () => {
    test.each(rankings)("$title is sorted, and a single entry keeps its name", async ({ title, attributes }) => {
      const series = [2, 1, 42].map((value) => [{ [attributes[0]]: `name-${value}` }, value]);
      const { rows } = await evaluateTable(getPanel(title), createSeriesFrames(series));
      expect(rows).toEqual([42, 2, 1].map((value) => [`name-${value}`, expect.stringMatching(`^\\$?${value}\\b`)]));
      expect((await evaluateTable(getPanel(title), createSeriesFrames([series[2]]))).rows).toEqual([rows[0]]);
      expect((await evaluateTable(getPanel(title), [])).rows).toEqual([]);
    });

    test("a ranking keeps apart equal counts that differ only in an absent label", async () => {
      const source = { "resource.service.name": "shop", "span.constraintguard.harness": "openai" };
      const { headers, rows } = await evaluateTable(
        getPanel("Rules lost most"),
        createSeriesFrames([
          [{ ...source, [RULE]: "123456789e12" }, 3],
          [{ ...source, [RULE]: "123456789e12", "span.gen_ai.agent.name": "triage" }, 3],
          [{ ...source, [RULE]: "quote", "span.constraintguard.constraint.text": 'Say "$1".\nAlways.' }, 10],
        ]),
      );
      expect([headers, ...rows]).toEqual([
        ["Rule", "Text", "Agent", "Harness", "Service", "Losses"],
        ["quote", 'Say "$1".\nAlways.', "-", "openai", "shop", "10"],
        ["123456789e12", "-", "-", "openai", "shop", "3"],
        ["123456789e12", "-", "triage", "openai", "shop", "3"],
      ]);
    });

    test("violations show whether the rule was lost, in context or never given", async () => {
      const series = ["dropped", "kept", "unseen"].map((verdict, index) => [
        {
          [RULE]: "no-push",
          "span.constraintguard.constraint.verdict": verdict,
          "span.constraintguard.constraint.blocked": index > 0,
        },
        3 - index,
      ]);
      expect(
        (await evaluateTable(getPanel("Violations, by the state of the rule"), createSeriesFrames(series))).rows,
      ).toEqual([
        ["no-push", "lost: dropped", "No", "3"],
        ["no-push", "in context", "Yes", "2"],
        ["no-push", "never given", "Yes", "1"],
      ]);
    });

    test("cache misses show their cause and their cost in dollars", async () => {
      const frames = createSeriesFrames([[{ "span.constraintguard.cache.cause": "system_changed" }, 1.33]]);
      expect((await evaluateTable(getPanel("Cache misses, by cause"), frames)).rows).toEqual([
        ["system prompt changed", "$1.33"],
      ]);
    });

    test.each(spanTables)(
      "$title starts with the finding's columns, and links to a panel",
      async ({ title, attributes }) => {
        const names = attributes.map((name) => name.replace(/^span\./, ""));
        const createSpan = (traceId: string, time: number) => ({
          traceId,
          time,
          attributes: {
            ...Object.fromEntries(names.map((name) => [name, `${traceId} ${name}`])),
            "service.name": "shop",
          },
        });
        const frames = createSpanFrames([createSpan("old", 0), createSpan("new", 60_000)]);
        const { rows, fields } = await evaluateTable(getPanel(title), frames);
        expect(rows).toEqual([
          [...names.map((name) => `new ${name}`), "1970-01-01 00:01:00"],
          [...names.map((name) => `old ${name}`), "1970-01-01 00:00:00"],
        ]);

        // An internal link opens Explore, which a viewer cannot access.
        const links = fields.flatMap(({ config }) => config.links ?? []);
        expect(links).toEqual([{ title: expect.any(String), url: expect.stringMatching(`^/d/${dashboard.uid}\\?`) }]);
        const parameters = new URLSearchParams(links[0].url.split("?")[1]);
        const linkedPanel = panels.find(({ id }) => id === Number(parameters.get("viewPanel")));
        expect(linkedPanel).toMatchObject({ type: "traces", targets: [{ query: "$trace" }] });
        expect(getVariable("trace").type).toBe("textbox");
        const [, linkedField] = /^\${__data\.fields\.(\w+)}$/.exec(parameters.get("var-trace"));
        const { frame } = fields[0].state.scopedVars.__dataContext.value;
        expect(frame.fields.find(({ name }) => name === linkedField).values).toEqual(["new", "old"]);
      },
    );

    test("a span table formats booleans, and omits the column of an attribute that is not exported", async () => {
      const attributes = {
        "constraintguard.constraint.id": "000000000012",
        "constraintguard.constraint.verdict": "weakened",
        "constraintguard.constraint.repinned": false,
      };
      const frames = createSpanFrames([{ traceId: "a", time: 0, attributes }]);
      const { headers, rows } = await evaluateTable(getPanel("Recent lost rules"), frames);
      expect([headers, ...rows]).toEqual([
        ["Rule", "The rule was", "Restored", "Time"],
        ["000000000012", "lost: weakened", "No", "1970-01-01 00:00:00"],
      ]);
    });
  },
);
