// @module-tag integration
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import {
  agentProgram,
  fetchText,
  shouldSkipForMissingPrograms,
  startJaeger,
  startOtelTui,
  waitUntil,
} from "../support/backends.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { createScenarioProject, SECRET } from "../support/findings.ts";

function runAgent(env: object) {
  return promisify(execFile)(process.execPath, [agentProgram, "{}"], {
    cwd: createTemporaryDirectory(),
    env: { CG_HOME: createTemporaryDirectory(), ...env },
  });
}

test.skipIf(shouldSkipForMissingPrograms("jaeger-all-in-one"))(
  "Jaeger finds a wrapped agent's trace by its tags",
  async () => {
    const { zipkin, query } = await startJaeger();
    await runAgent({
      OTEL_SERVICE_NAME: "shop",
      OTEL_TRACES_EXPORTER: "zipkin",
      OTEL_METRICS_EXPORTER: "none",
      OTEL_EXPORTER_ZIPKIN_ENDPOINT: zipkin,
    });
    const searchTraces = async (tags: object) =>
      JSON.parse(
        await fetchText(`${query}/api/traces?${new URLSearchParams({ service: "shop", tags: JSON.stringify(tags) })}`),
      ).data;
    const searches = [
      ["constraintguard.constraint.repinned", "true", "constraintguard.constraint.dropped"],
      ["constraintguard.constraint.blocked", "false", "constraintguard.constraint.violation"],
      ["constraintguard.waste.proven", "true", "constraintguard.budget.waste"],
      ["constraintguard.scope.zone", "protected", "constraintguard.scope.drift"],
      ["constraintguard.scope.blocked", "true", "constraintguard.scope.drift"],
      ["error", "true", "constraintguard.constraint.violation"],
    ];
    for (const [tag, value, span] of searches) {
      await waitUntil(async () => {
        const traces = await searchTraces({ [tag]: value });
        expect(traces.flatMap(({ spans }) => spans.map(({ operationName }) => operationName))).toContain(span);
      });
    }
    const conversation = await searchTraces({ "gen_ai.conversation.id": "c1" });
    expect(conversation).toHaveLength(2);
    expect(JSON.stringify(conversation)).not.toContain(SECRET);
    expect(await searchTraces({ "constraintguard.constraint.repinned": "false" })).toEqual([]);
  },
);

// The receiver returns 200 for unknown fields, so the test checks the rendered screen.
test.skipIf(shouldSkipForMissingPrograms("otel-tui", "tmux")).each(["http/json", "http/protobuf"])(
  "a real OTLP receiver reads the spans of a transcript and the totals of hooks as %s",
  async (protocol) => {
    const { url, waitForScreenText, pressKey } = await startOtelTui();
    const env = {
      CG_HOME: createTemporaryDirectory(),
      CG_OTLP_ENDPOINT: url,
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
      OTEL_SERVICE_NAME: "history",
    };
    const { root, file } = createScenarioProject("claude-code", { start: Date.now() - 60_000 });
    expect(await runCli(["otel", "trace", file], { env })).toMatchObject({ code: 0, stderr: "" });
    await waitForScreenText(/history.*history/s);
    pressKey("Enter");
    for (const text of [
      "constraintguard.compaction",
      "constraintguard.budget.waste",
      "gen_ai.conversation.id: story",
    ]) {
      await waitForScreenText(text);
    }

    const write = {
      hook_event_name: "PreToolUse",
      session_id: "live",
      cwd: root,
      tool_name: "Write",
      tool_use_id: "w",
    };
    await runCli(["hook"], {
      env,
      input: JSON.stringify({ ...write, tool_input: { file_path: join(root, "db/a.sql") } }),
    });
    pressKey("Escape");
    await waitForScreenText("Filter");
    pressKey("Tab");
    await waitForScreenText("constraintguard.scope.writes");
  },
);

test.skipIf(shouldSkipForMissingPrograms("otel-tui", "tmux"))(
  "a real OTLP receiver reads the spans and metrics of a wrapped agent",
  async () => {
    const { url, waitForScreenText, pressKey } = await startOtelTui();
    await runAgent({ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_SERVICE_NAME: "shop" });
    await waitForScreenText(/shop.*shop/s);
    pressKey("Tab");
    await waitForScreenText("constraintguard.constraints.dropped");
  },
);
