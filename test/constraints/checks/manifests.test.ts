import { expect, test } from "vitest";
import { compileChecks } from "../../../src/constraints/checks/compile.ts";
import { createDiskWorkspace } from "../../../src/project/disk-workspace.ts";
import { analyzeCall } from "../../../src/tool-calls/analyze-call.ts";
import { createTemporaryDirectory } from "../../support/cli.ts";
import { createRule } from "../../support/rules.ts";

const createBashCall = (command) => ({ name: "Bash", input: { command } });
const createEditCall = (text) => ({
  name: "Edit",
  input: { file_path: "package.json", old_string: "{", new_string: text },
});

test.each([
  [createBashCall("npm install zod@4 @types/node"), false],
  [createBashCall("npm install zod lodash"), true],
  [createBashCall("npm install jest"), true],
  [createBashCall("pip install 'HTTPX>=0.27' rich"), false],
  [createBashCall("pip install requests"), true],
  [createEditCall('"zod": "^4.1.0", "version": "2.0.0", "build": "tsc"'), false],
  [createEditCall('"zod": "^4.0.0",\n"lodash": "^4.17.0"'), true],
])("a ban on new dependencies compares %j with the manifests", (toolCall, isViolation) => {
  const cwd = createTemporaryDirectory({
    "package.json": { dependencies: { zod: "^4.0.0" }, devDependencies: { "@types/node": "^26.0.0" }, jest: {} },
    "pyproject.toml": '[project]\ndependencies = ["httpx>=0.27"]\n',
    "requirements.txt": "rich==14.0.0\n",
  });
  const workspace = createDiskWorkspace(cwd);
  const checks = compileChecks([{ rule: createRule("No new dependencies.") }], "record", workspace);
  const call = { id: "1", cwd, ...toolCall };
  expect(checks.findViolations(call, analyzeCall(call, workspace))).toHaveLength(Number(isViolation));
});
