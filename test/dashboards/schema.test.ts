// @module-tag integration
/** `@grafana/schema` has TypeScript types and no JSON Schema, so the compiler validates the dashboard as a literal. */
import { spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTemporaryDirectory, repositoryRoot } from "../support/cli.ts";
import { dashboard, getPanel, panels } from "../support/dashboard.ts";
import { packagesDirectory, shouldSkipGrafanaTests } from "./grafana.ts";

const DECLARATIONS = `
import type * as schema from "@grafana/schema";
import type * as stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as table from "@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen";
import type * as timeseries from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";

// JSON has the values of string enums instead of their members.
type Json<T> = unknown extends T ? T : T extends string ? \`\${T}\` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;
`;

/** Returns the compiler's errors for each `[value, type]` of `checks`. */
function findTypeErrors(checks: [value: unknown, type: string][]) {
  const statements = checks.map(([value, type]) => `(${JSON.stringify(value, null, 1)}) satisfies Json<${type}>;`);
  const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: "preserve", types: [] };
  const root = createTemporaryDirectory({
    "dashboard.ts": DECLARATIONS + statements.join("\n"),
    "tsconfig.json": { compilerOptions, files: ["dashboard.ts"] },
  });
  symlinkSync(packagesDirectory, join(root, "node_modules"));
  const { stdout, stderr } = spawnSync(join(repositoryRoot, "node_modules/.bin/tsc"), ["-p", root], {
    encoding: "utf8",
  });
  return stdout + stderr;
}

/** The dashboard schema leaves a panel's options, custom field settings and override values untyped. */
function createPanelChecks({ type, options = {}, fieldConfig }): [unknown, string][] {
  if (type === "traces") return [];
  const { custom, ...defaults } = fieldConfig.defaults;
  const checks: [unknown, string][] = [
    [options, `Partial<${type}.Options>`],
    [defaults, "schema.FieldConfig"],
  ];
  if (custom) checks.push([custom, `Partial<${type}.FieldConfig>`]);
  for (const { id, value } of fieldConfig.overrides.flatMap(({ properties }) => properties)) {
    const owner = id.startsWith("custom.") ? type : "schema";
    checks.push([{ [id.replace("custom.", "")]: value }, `Partial<${owner}.FieldConfig>`]);
  }
  return checks;
}

test.skipIf(shouldSkipGrafanaTests)("the dashboard, its panel options and its overrides match Grafana's schema", () => {
  expect(findTypeErrors([[dashboard, "schema.Dashboard"], ...panels.flatMap(createPanelChecks)])).toBe("");
});

test.skipIf(shouldSkipGrafanaTests)("the schema check rejects an unknown key and an unknown enum value", () => {
  const panel = { ...getPanel("Rules lost"), options: { graphMode: "sparkline" } };
  const errors = findTypeErrors([[{ ...dashboard, colour: "red" }, "schema.Dashboard"], ...createPanelChecks(panel)]);
  expect(errors).toMatch(/colour.*sparkline/s);
});
