import { describe, expect, test } from "vitest";
import { Session } from "../../src/engine/session.ts";
import { createOfflineWorkspace } from "../../src/project/offline-workspace.ts";
import { extractPlanPaths } from "../../src/scope/plan-paths.ts";
import { PlanScope } from "../../src/scope/plan-scope.ts";
import { createScope, createSessionDriver, workspace } from "../engine/session-driver.ts";

const createPlanScope = (plan: string, root = "/work/app") =>
  new PlanScope(extractPlanPaths(plan), createOfflineWorkspace(root));

test.each([
  ["Edit /work/app/src/tax.ts.", "src/tax.ts", "lib/src/tax.ts"],
  ["Edit `./src/tax.ts:12-20`", "src/tax.ts", "src/syntax.ts"],
  ["Edit tax.ts, then stop", "src/pay/tax.ts", "src/pay/syntax.ts"],
  ["### 1. **src/tax.ts** (new)", "web/src/tax.ts", "src/rate.ts"],
  ["**File: src/tax.ts**", "src/tax.ts", "src/rate.ts"],
  ["|File|Change|\n|-|-|\n|src/tax.ts|round|", "src/tax.ts", "src/rate.ts"],
  ["See [the module](src/tax.ts#L3) and https://example.com/src/rate.ts", "src/tax.ts", "src/rate.ts"],
  ["Add pages under docs/", "docs/guide/tax.md", "src/docs.ts"],
  ["Rewrite `src/pay`", "src/pay/tax.ts", "src/payroll/tax.ts"],
  ["Update src/**/*.css", "src/ui/app.css", "src/ui/app.ts"],
  ["Update `src/{tax, rate}.ts`", "src/rate.ts", "src/fee.ts"],
  ["Add `db/<timestamp>_tax.sql`", "db/2027_tax.sql", "db/2027_fee.sql"],
  ["Edit `app/(shop)/[id]/page.tsx`", "app/(shop)/[id]/page.tsx", "app/page.tsx"],
  ["Edit `src/.../Tax.java`", "src/main/pay/Tax.java", "src/main/pay/Fee.java"],
  ["Edit pay/__init__.py", "pay/__init__.py", "mail/__init__.py"],
  ["Edit the Dockerfile and .gitignore", ".gitignore", "Makefile"],
  ["Edit `my docs/read me.md`", "my docs/read me.md", "my docs/readme.md"],
  ["Edit src/tax.ts", "test/pay/tax.test.ts", "test/pay/rate.test.ts"],
  ["Edit pay/tax_rate.py", "tests/test_tax_rate.py", "mail/tax_rate.py"],
  ["Edit app.ts, and inject FooService.", "src/foo.service.ts", "src/foo.controller.ts"],
  ["Edit app.ts to call `FooService.create()`", "test/foo.service.spec.ts", "src/create.ts"],
  ["Edit app.ts and useCart()", "src/hooks/use-cart/index.ts", "src/hooks/cart.ts"],
  ["Edit app.py and `tax_rate`", "pay/tax_rate.py", "pay/tax.py"],
  ["Edit app.tsx and `Button`. Header stays.", "ui/Button.tsx", "ui/Header.tsx"],
  ["Edit app.go and HTTPClient", "net/http_client.go", "docs/http-client.md"],
  ["Add zod to package.json", "package-lock.json", "tsconfig.json"],
  ["Run `cd /work/app/ && make` after editing tax.ts", "tax.ts", "src/rate.ts"],
])("the plan %j covers %s and not %s", (plan, coveredPath, otherPath) => {
  const planScope = createPlanScope(plan);
  expect([planScope.coversPath(coveredPath), planScope.coversPath(otherPath)]).toEqual([true, false]);
});

test.each([
  "Do not touch src/rate.ts.",
  "**Important:** don't modify `src/fee.ts`, `src/rate.ts` or `docs/` because they are generated.",
  "Out of scope: src/fee.ts and **src/rate.ts**",
  "The rest works. `rate.ts` needs no changes.",
  "Leave `src/rate.ts` untouched (it has other users).",
  "- No changes needed in `src/rate.ts`",
  "| `src/rate.ts` | No change |",
  "### No changes needed\n\n- `src/fee.ts` - delegates\n  to the rate\n- `src/rate.ts` — already rounds",
  "**Out of scope:**\r\n1. src/rate.ts\r\n",
  "Reformat `src/`. Do not edit /work/app/src/rate.ts.",
  "Call `Rate`. `src/rate.ts` must not be modified.",
])("the statement %j excludes src/rate.ts", (statement) => {
  const planScope = createPlanScope(`Edit src/tax.ts.\n\n${statement}`);
  expect([planScope.coversPath("src/tax.ts"), planScope.coversPath("src/rate.ts")]).toEqual([true, false]);
});

test.each([
  "Do not touch src/rate.ts, except for its imports.",
  "Do not touch src/rate.ts until the tests pass.",
  "If the tests pass, do not touch src/rate.ts.",
  "Do not change the exports of `src/rate.ts`.",
  "Do not change `src/rate.ts:10-20`.",
  "Do not change `src/rate.ts`'s exports.",
  "The rounding in `src/rate.ts` needs no changes.",
  "- `src/rate.ts`: no changes to the exports, rename the helper",
  "Step 1. Do not touch src/rate.ts.\nStep 2. Round in rate.ts.",
  "Do not touch `src/fee.ts`; move its code to `src/rate.ts`.",
  "Do not touch `src/`. Edit rate.ts.",
  "## Out of scope\n- Mail\n## Files\n- `src/rate.ts`",
  "Out of scope:\n- Mail\n\n**Files:**\n- `src/rate.ts`",
  "## Out of scope\n- Mail, which will use the new `src/rate.ts`",
  "Add this:\n```md\nNever edit src/rate.ts.\n```",
  "Add this:\n> Keep it short. Never edit src/rate.ts.",
])("the statement %j does not exclude src/rate.ts", (statement) =>
  expect(createPlanScope(`Edit app.ts.\n\n${statement}`).coversPath("src/rate.ts")).toBe(true),
);

test.each([
  ["Fix src/tax.ts. Do not modify `test/`.", "src/tax.ts", "test/tax.test.ts"],
  ["Rewrite `web/`. `api/**` is out of scope.", "web/api/client.ts", "api/server.ts"],
  ["Add `api/test/`. `api/` needs no changes.", "api/test/tax.ts", "api/server.ts"],
])("the plan %j with an excluded directory covers %s and not %s", (plan, coveredPath, otherPath) => {
  const planScope = createPlanScope(plan);
  expect([planScope.coversPath(coveredPath), planScope.coversPath(otherPath)]).toEqual([true, false]);
});

test("a plan can use Windows paths", () => {
  const planScope = createPlanScope(String.raw`Edit C:\app\src\new.ts and lib\rate.ts`, "C:\\app");
  expect(["src/new.ts", "lib/rate.ts", "lib/new.ts"].map((path) => planScope.coversPath(path))).toEqual([
    true,
    true,
    false,
  ]);
});

test.each([
  "Round the tax. Do not touch src/rate.ts.",
  "Upgrade Node.js to 26.1, e.g. in CI/CD and/or locally.",
  "Call `response.json()` and console.log in `/api/users`; read `process.env` and https://example.com/a/b.html.",
])("the plan %j names no file", (plan) => expect(extractPlanPaths(plan)).toEqual([]));

describe("a plan in a session", () => {
  const createPlannedSession = (options = {}) => {
    const driver = createSessionDriver(options);
    driver.sendPrompt("Fix the tax.");
    driver.sendEvent({ type: "plan", paths: ["src/tax.ts"] });
    return { ...driver, getDriftPaths: () => driver.collectFindings("drift").map(({ path }) => path) };
  };

  test("records with no prompt, reminder or notice, whatever the policy's `outside`", () => {
    const driver = createPlannedSession({ scope: createScope({ policy: { outside: "deny", driftThreshold: 1 } }) });
    expect(driver.writeFile("src/rate.ts")).toMatchObject({ decision: "allow", message: undefined });
    for (const path of ["src/tax.ts", "/tmp/notes.md", ".claude/plans/next.md"]) driver.writeFile(path);
    driver.writeFile("src/fee.ts", "failed");
    driver.writeFile("src/fee.ts", "blocked");
    expect(driver.collectFindings("drift")).toMatchObject([{ path: "src/rate.ts", decision: "record", points: 5 }]);
    expect(driver.notices).toEqual([]);
    expect(driver.session.getPendingPin({ agent: "child" })).toBeUndefined();
  });

  test("counts only the source files that a command names", () => {
    const driver = createPlannedSession();
    for (const command of ["prettier --write .", "mkdir src/new", "make > build.log", "git checkout -- src/a.ts"])
      driver.runCommand(command);
    driver.runCommand("sed -i s/a/b/ src/rate.ts");
    expect(driver.getDriftPaths()).toEqual(["src/rate.ts"]);
  });

  test("is amended by a request before the work, ended by one after it, and replaced by the next plan", () => {
    const driver = createPlannedSession();
    driver.sendPrompt("Go on, and update README.md too.");
    for (const path of ["README.md", "src/first.ts"]) driver.writeFile(path);
    driver.sendPrompt("Now the mail.");
    for (const path of ["src/mail.ts", "src/smtp.ts"]) driver.writeFile(path);
    driver.sendEvent({ type: "plan", paths: ["src/fee.ts"] });
    driver.writeFile("src/mail.ts");
    driver.sendEvent({ type: "plan", paths: [] });
    driver.writeFile("src/last.ts");
    expect(driver.getDriftPaths()).toEqual(["src/first.ts", "src/mail.ts"]);
    expect(driver.session.createReport().scope).toMatchObject({ source: "plan", drift_score: 10 });
  });

  test("does not apply under a contract", () => {
    const driver = createPlannedSession({ scope: createScope({ contract: { allowedPaths: ["src/**"] } }) });
    driver.writeFile("src/rate.ts");
    expect(driver.session.createReport().scope).toMatchObject({ source: "contract", drift_score: 0 });
  });

  test("gives no scope if it names no file", () => {
    for (const [scope, expectedSource] of [
      [undefined, undefined],
      [createScope({ policy: {} }), "policy"],
    ]) {
      const driver = createSessionDriver({ scope });
      driver.sendEvent({ type: "plan", paths: [] });
      driver.writeFile("src/rate.ts");
      expect(driver.session.createReport().scope?.source).toBe(expectedSource);
    }
  });
});

test("drift across an inferred boundary causes no notice", () => {
  const contract = { allowedPaths: ["src/tax.ts"], inferred: true };
  const driver = createSessionDriver({ scope: createScope({ contract, policy: { driftThreshold: 1 } }) });
  expect(driver.writeFile("src/rate.ts").decision).toBe("record");
  expect(driver.notices).toEqual([]);
});

test("the engine asks once for each file, also after its state is restored", () => {
  const scope = createScope({ contract: { allowedPaths: ["src/tax.ts"] } });
  const { session, writeFile } = createSessionDriver({ scope });
  const decisions = [writeFile("a.ts", "blocked"), writeFile("a.ts"), writeFile("a.ts")].map(
    ({ decision }) => decision,
  );
  expect(decisions).toEqual(["ask", "ask", "allow"]);
  const restoredSession = new Session({ workspace, scope }, JSON.parse(JSON.stringify(session)));
  expect(restoredSession.assessToolCall({ id: "next", name: "Write", input: { file_path: "a.ts" } }, 1).decision).toBe(
    "allow",
  );
});
