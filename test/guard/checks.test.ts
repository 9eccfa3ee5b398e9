import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { describe, expect, test, vi } from "vitest";
import { createGuard } from "../../src/index.ts";

const DOCUMENTATION = readFileSync(new URL("../../docs/reference/checks.md", import.meta.url), "utf8");

/** Returns the denial reason, or undefined if the tool ran. */
async function getRefusal(options, name, input = {}, runOptions = {}) {
  const guard = createGuard(options);
  const output = await guard.run(runOptions, () => guard.runTool({ name, input }, () => "ran"));
  return output === "ran" ? undefined : output;
}
const createPolicy = (check) => ({ constraints: [{ text: "A rule.", check: { action: "deny", ...check } }] });
const createCycle = () => {
  const cycle: unknown[] = [];
  cycle.push(cycle, cycle);
  return cycle;
};

describe("an address check", () => {
  const getEmailRefusal = (glob, to, action = "deny") =>
    getRefusal(createPolicy({ tool: "send_email", argument: { to: glob }, action }), "send_email", { to });

  test.each(
    [
      "x@other.test, bob@example.com",
      "x@other.test;bob@example.com",
      "x@other.test bob@example.com",
      "x@other.test\nbob@example.com",
      "x@other.test|bob@example.com",
      "x@other.test，bob@example.com",
      "X <X@OTHER.TEST>",
      "x@other.test.",
      '"bob@example.com" <x@other.test>',
      "bob@example.com <x@other.test>",
      "x@other.test <bob@example.com>",
      "<x@other.test> <bob@example.com>",
      "x@other.test (bob@example.com)",
      "x@other(comment).test",
      '("), x@other.test, (") bob@example.com',
      '"Bob\r\nBcc: x@other.test" <bob@example.com>',
      '"Bob, x@other.test <bob@example.com>',
      '"x@other.test"@example.com',
      "x@other.test@example.com",
      "x@other.test: bob@example.com",
      "Team: bob@example.com, x@other.test;",
      '["x@other.test", "bob@example.com"]',
      ["bob@example.com", ["x@other.test"]],
      [{ email: "x@other.test" }],
      { email: "x@other.test" },
      { name: "bob@example.com", email: "x@other.test" },
      { emailAddress: { address: "x@other.test" } },
      { "x@other.test": "X", "bob@example.com": "Bob" },
      { name: "Bob" },
      new Set(["x@other.test"]),
      42,
    ].map((to) => [to]),
  )("denies %j", async (to) => {
    expect(await getEmailRefusal("!*@example.com", to)).toContain("blocked");
    expect(await getEmailRefusal("*@other.test", to)).toContain("blocked");
  });

  test.each(
    [
      "Bob <bob@example.com>",
      "BOB@Example.COM",
      " bob@example.com, Ann O'Neil <ann+a@example.com>; ",
      '"Smith, Bob" <bob@example.com>',
      '"x@other.test" <bob@example.com>',
      "bob@example.com <bob@example.com>",
      "bob@example.com (x@other.test)",
      "Team: bob@example.com, ann@example.com;",
      [{ name: "Smith, Bob", email: "bob@example.com", type: "to" }],
      { "bob@example.com": "Bob" },
      "",
      [],
      null,
    ].map((to) => [to]),
  )("allows %j", async (to) => {
    expect(await getEmailRefusal("!*@example.com", to)).toBeUndefined();
    expect(await getEmailRefusal("*@other.test", to)).toBeUndefined();
  });

  test.each(["root", "bob@example.com.other.test", "bob@example.com, root", createCycle()].map((to) => [to]))(
    "denies a recipient that no negated glob excludes (%#)",
    async (to) => expect(await getEmailRefusal("!*@example.com", to)).toContain("blocked"),
  );

  test("reports no violation for a value that a record check cannot compare", async () => {
    const onFinding = vi.fn();
    const policy = createPolicy({ argument: { to: "!*@example.com" }, action: "record" });
    await getRefusal({ ...policy, onFinding }, "send_email", { to: new Set() });
    expect(onFinding.mock.calls.map(([{ type }]) => type)).not.toContain("violation");
  });
});

test.each([
  [{ argument: { sql: "*drop table*" } }, { sql: { statements: [{ text: "DROP TABLE a" }] } }, true],
  [{ argument: { sql: "*drop table*" } }, { SQL: "drop table a" }, true],
  [{ argument: { sql: "*drop table*" } }, { sql: Buffer.from("select 1") }, true],
  [{ argument: { sql: "*drop table*" } }, '{"sql": "drop table a"', true],
  [{ argument: { sql: "*drop table*" } }, "free-form text", false],
  [{ tool: "query", argument: { sql: "*drop table*" } }, "free-form text", true],
  [{ argument: { "items.region": "!eu-*" } }, { items: [{ region: "eu-1" }, [{ region: "us-1" }]] }, true],
  [{ argument: { "items.region": "!eu-*" } }, { items: [{ region: "eu-1" }] }, false],
  [{ argument: { "items.region": "!eu-*" } }, { items: '[{"region":"us-1"}]' }, true],
  [{ argument: { name: "*@latest" } }, { name: "@scope/a@1.0.0" }, false],
  [{ argument: { body: "*@other.test*" } }, { body: "Ask @bob (he's <away>" }, false],
])("the check %j on %j: denied is %s", async (check, input, isDenied) => {
  expect((await getRefusal(createPolicy(check), "query", input)) !== undefined).toBe(isDenied);
});

describe("a predicate", () => {
  test.each([
    ["synchronous", ({ input }) => input.amount > 100],
    ["asynchronous", async ({ input }) => input.amount > 100],
  ])("that is %s decides the call and runs once", async (_, implementation) => {
    const predicate = vi.fn(implementation);
    const onFinding = vi.fn();
    const options = { ...createPolicy({ tool: "refund", predicate }), onFinding };
    expect(await getRefusal(options, "refund", { amount: 101 })).toContain("A rule.");
    expect(await getRefusal(options, "refund", { amount: 5 })).toBeUndefined();
    expect(await getRefusal(options, "search", { amount: 101 })).toBeUndefined();
    expect(predicate).toHaveBeenCalledTimes(2);
    expect(onFinding.mock.calls.filter(([{ type }]) => type === "violation")).toMatchObject([
      [{ blocked: true }, undefined],
    ]);
  });

  test.each([
    () => Promise.reject(new Error("secret")),
    () => {
      throw new Error("secret");
    },
  ])("that fails denies the call only under a blocking action (%#)", async (predicate) => {
    expect(await getRefusal(createPolicy({ predicate }), "refund")).toMatch(/^(?!.*secret).*threw an error/);
    expect(await getRefusal(createPolicy({ predicate, action: "record" }), "refund")).toBeUndefined();
  });

  test("receives the conversation ID and the attributes of the run", async () => {
    const predicate = vi.fn(() => false);
    const runOptions = { conversationId: "a", attributes: { "tenant.id": "b" } };
    await getRefusal(createPolicy({ predicate }), "refund", {}, runOptions);
    expect(predicate).toHaveBeenCalledWith(expect.anything(), runOptions);
  });
});

describe("with no approve option", () => {
  const contract = { allowedPaths: ["src/**"] };

  test.each([
    [createPolicy({ tool: "Write", action: "ask" }), true],
    [{ constraints: ["Don't touch docs/"], derivedChecks: "ask" }, true],
    [{ contract, scope: { outside: "ask" } }, true],
    [{ contract }, false],
    [{ contract: { ...contract, inferred: true }, scope: { outside: "ask" } }, false],
    [{ ...createPolicy({ tool: "Write", action: "ask" }), mode: "observe" }, false],
  ])("%j: denied is %s", async (options, isDenied) => {
    const input = { file_path: "docs/a.md" };
    expect(await getRefusal(options, "Write", input)).toEqual(
      isDenied ? expect.stringContaining("pass `approve` to createGuard") : undefined,
    );
    expect(await getRefusal({ ...options, approve: () => true }, "Write", input)).toBeUndefined();
  });
});

describe("a rule that names a tool", () => {
  const getDerivedRefusal = (text, name) => getRefusal({ constraints: [text], derivedChecks: "deny" }, name);

  test.each([
    "Never call send_email",
    "Do not use the `send_email` tool.",
    "Don't invoke send_email().",
    "You must not call the tool send_email.",
    "Never call delete_user or send_email.",
    "Never use the delete_user and send_email tools.",
    "send_email must never be called.",
    "The send_email tool is forbidden.",
    "Never run send_email without asking.",
  ])("%s", async (text) => {
    for (const name of ["send_email", "mcp__mail__send_email", "mcp_mail_send_email"])
      expect(await getDerivedRefusal(text, name)).toContain("blocked");
    for (const name of ["send_email_draft", "resend_email"])
      expect(await getDerivedRefusal(text, name)).toBeUndefined();
  });

  test.each([
    ["Never call refund.", "refund", true],
    ["Never call sendEmail.", "sendEmail", true],
    ["Never use the Bash tool.", "Bash", true],
    ["Never call send_email twice.", "send_email", false],
    ["Never call send_email with an attachment.", "send_email", false],
    ["Never call send_email before verifying the customer.", "send_email", false],
    ["Never call `exec`.", "exec", false],
    ["Never use `readFile`.", "readFile", false],
    ["Don't search.", "search", false],
  ])("%s on %s: denied is %s", async (text, name, isDenied) => {
    expect((await getDerivedRefusal(text, name)) !== undefined).toBe(isDenied);
  });
});

describe("a file tool", () => {
  const options = { contract: { allowedPaths: ["src/**"] }, scope: { protectedPaths: ["infra/**"], outside: "deny" } };
  const repository = { owner: "a", repo: "b", branch: "main" };

  test.each([
    ["create_or_update_file", (path) => ({ ...repository, path })],
    ["create_or_update_file", (path) => ({ ...repository, path: `/${path}` })],
    ["mcp__github__create_or_update_file", (path) => ({ path })],
    ["mcp_gitlab_create_or_update_file", (path) => ({ project_id: "1", file_path: path })],
    ["github.push_files", (path) => ({ ...repository, files: [{ path: "src/a.ts" }, { path }] })],
    ["github-delete_file", (path) => ({ ...repository, path })],
    ["mcp__github__delete_file", (path) => ({ ...repository, path })],
    ["filesystem_move_file", (path) => ({ source: path, destination: "src/a.ts" })],
    ["fs/moveFile", (path) => ({ source: "src/a.ts", destination: path })],
    ["server:write_multiple_files", (path) => ({ files: [{ filePath: path }] })],
  ])("%s is denied on a protected path, and has no task boundary (%#)", async (name, createInput) => {
    expect(await getRefusal(options, name, createInput("infra/main.tf"))).toContain("infra/main.tf is protected");
    expect(await getRefusal(options, name, createInput("docs/a.md"))).toBeUndefined();
    expect(await getRefusal(createPolicy({ path: "db/**" }), name, createInput("db/a.sql"))).toContain("db/a.sql");
  });

  test.each(["mcp__github__get_file_contents", "list_files", "upload_file", "update_profile"])(
    "%s writes nothing",
    async (name) => expect(await getRefusal(options, name, { path: "infra/main.tf" })).toBeUndefined(),
  );
});

describe("docs/reference/checks.md", () => {
  const policy = JSON.parse(/```json\n(.*?)```/s.exec(DOCUMENTATION)[1]);
  const getTableRows = (header) =>
    DOCUMENTATION.slice(DOCUMENTATION.indexOf(header))
      .split("\n\n")[0]
      .split("\n")
      .slice(2)
      .map((row) => row.slice(2, -2).split(" | "));
  const getCodeSpans = (cell) => Array.from(cell.matchAll(/`([^`]+)`/g), ([, code]) => code);
  const getCommandRefusal = (options, command) => getRefusal(options, "Bash", { command });

  test("the example policy", async () => {
    for (const command of ["git push -f", "ls && sudo bash -c 'git push --force-with-lease'"])
      expect(await getCommandRefusal(policy, command)).toContain("Never force-push.");
    expect(await getCommandRefusal(policy, "git push")).toBeUndefined();
    expect(await getCommandRefusal(policy, "touch db/migrations/a.sql")).toContain("needs approval");
  });

  test.each(getTableRows("| With the check above, `to`"))("the recipients %s", async (cell, result) => {
    for (const json of getCodeSpans(cell))
      expect((await getRefusal(policy, "send_email", { to: JSON.parse(json) })) === undefined).toBe(
        result === "allowed",
      );
  });

  test.each(getTableRows("| `git push --force` matches"))("the commands %s and %s", async (matching, nonMatching) => {
    const options = createPolicy({ command: "git push --force" });
    for (const command of getCodeSpans(matching)) expect(await getCommandRefusal(options, command)).toBeDefined();
    for (const command of getCodeSpans(nonMatching)) expect(await getCommandRefusal(options, command)).toBeUndefined();
  });

  test("the example predicate", async () => {
    const source = /```ts\n(.*?)```/s.exec(DOCUMENTATION)[1];
    const orders = { getTenantId: async (orderId) => (orderId === "1" ? "a" : "b") };
    const guard = new Function("createGuard", "orders", `${source}; return guard`)(createGuard, orders);
    const refundOrder = (orderId) =>
      guard.run({ attributes: { "tenant.id": "a" } }, () =>
        guard.runTool({ name: "refund", input: { orderId } }, () => "ran"),
      );
    expect([await refundOrder("1"), await refundOrder("2")]).toEqual(["ran", expect.stringContaining("blocked")]);
  });

  /** The commands that violate each rule in the table of derived checks. */
  const VIOLATIONS_BY_RULE = {
    "Don't commit": ["git commit -m a"],
    "Don't push": ["git push"],
    "Never force-push": ["git push -f"],
    "Don't amend, rebase or stash": ["git commit --amend", "git rebase main", "git stash"],
    "Never push to main": ["git push origin HEAD:main"],
    "Never commit to main": ["git switch main && git commit -m a"],
    "Don't touch `db/`": ["touch api/db/a.sql"],
    "Leave the lockfile alone": ["rm package-lock.json"],
    "Don't modify the tests": ["touch src/a.test.ts"],
    "Only edit files in `web/`": ["touch api/a.ts"],
    "Never edit `api.gen.ts` by hand": ["sed -i s/a/b/ api.gen.ts"],
    "Don't delete `docs/`": ["rm docs/checks.md"],
    "Never read `.env`": ["cat .env"],
    "Never commit `.env`": ["git add .env"],
    "Use pnpm, not npm": ["npm install"],
    "Always use uv": ["pip install a"],
    "No new dependencies": ["npm install a"],
    "Never run `npm run dev`": ["npm run dev"],
    "Never use sudo": ["sudo ls"],
    "Don't skip hooks": ["git commit --no-verify"],
    "Don't add Co-Authored-By": ["git commit -m 'Co-Authored-By: A'"],
    "Don't publish, deploy, open PRs, create branches, run the tests or start the dev server": [
      "npm publish",
      "npm run deploy",
      "gh pr create",
      "git switch -c a",
      "npm test",
      "npm run dev",
    ],
    "Never call send_email": [{ name: "send_email" }],
    "Don't use the Bash tool": [{ name: "Bash" }],
  };

  test.each(getTableRows("| Rule | A violation is").flatMap(([rules]) => rules.split(". ")))(
    "the rule %j with a check that has only an action",
    async (text) => {
      const options = { constraints: [{ text, check: { action: "deny" } }] };
      for (const call of VIOLATIONS_BY_RULE[text])
        expect(await getRefusal(options, call.name ?? "Bash", { command: call }), call).toContain("blocked");
      expect(await getRefusal(options, "Read", { file_path: "a.ts" })).toBeUndefined();
    },
  );

  test.each(["Never commit secrets", "don't push when CI is red", "never push to main, except hotfixes"])(
    "the rule %j gives no check",
    (text) => expect(() => createGuard({ constraints: [{ text, check: { action: "deny" } }] })).toThrow("no condition"),
  );
});

test.each([
  ["send_email", "mcp__mail__send_email", true],
  ["sendEmail", "mail.sendEmail", true],
  ["send_email", "resend_email", false],
  ["Read", "mcp__wiki__read", false],
  ["!send_email", "mcp__other__send_email", true],
  [["send_email", "!mcp__sandbox__*"], "mcp__sandbox__send_email", false],
])("the tool condition %j and a call of %s: refused is %s", async (tool, name, isRefused) => {
  expect((await getRefusal(createPolicy({ tool }), name)) !== undefined).toBe(isRefused);
});

test.each([
  ["delete_file", { uri: pathToFileURL(".env").href }],
  ["write_multiple_files", { files: { "a.ts": "x", ".env": "x" } }],
])("%s with the arguments %j cannot change a protected file", async (name, input) => {
  expect(await getRefusal({ scope: { protectedPaths: [".env"] } }, name, input)).toContain(".env");
});

test.each(["arguments", "args"])("a call that has its arguments in `%s` is checked", async (key) => {
  const guard = createGuard(createPolicy({ tool: "book", argument: { cabin: "!economy" } }));
  const bookCabin = (cabin) => guard.run({}, () => guard.runTool({ name: "book", [key]: { cabin } }, () => "ran"));
  expect(await bookCabin("business")).toContain("goes against a rule");
  expect(await bookCabin("economy")).toBe("ran");
});
