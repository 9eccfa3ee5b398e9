import { expect, test } from "vitest";
import { compilePatterns, createLiteralPattern } from "../../src/tool-calls/path-patterns.ts";

test.each([
  ["**/*.ts", "a.ts a/b/c.ts .a/b.ts", "a.tsx"],
  ["src/**/*.ts", "src/a.ts src/a/b.ts", "lib/src/a.ts"],
  ["**/.env", ".env a/.env", "a.env"],
  ["**", "a .a/b", ""],
  ["packages/*/src/**", "packages/a/src packages/a/src/b/c", "packages/a/b/src/c"],
  ["*.test.*", "a/b.test.ts", "a/test.ts"],
  ["src/*.{ts,js}", "src/a.js", "src/a.css"],
  ["a?.[ch]", "ab.c x/ab.h", "a.c ab.o"],
  ["./src/**", "src/a", "lib/src/a"],
  ["docs", "docs docs/a/b x/docs/a", "docs2/a"],
  ["docs/", "docs/a", "x/docs/a"],
  ["/README.md", "README.md", "a/README.md"],
  ["src/config*.ts", "src/configReader.ts", "src/config/deep/secret.ts"],
  ["src/*", "src/a", "src/a/b"],
  ["src\\api\\**", "src/api/a", "src/a"],
  ["app/(shop)/**/*.tsx", "app/(shop)/a/b.tsx", "app/shop/a/b.tsx"],
  ["app/[id]/page.tsx", "app/[id]/page.tsx", "app/x/page.tsx"],
  ["caf\u00e9/**", "cafe\u0301/a", "cafe/a"],
  [".env.* !.env.example", ".env.local", ".env.example a/.env.example"],
  ["src/** !src/gen/** src/gen/keep.ts", "src/a src/gen/keep.ts", "src/gen/a"],
])("%s", (patterns, matching, others) => {
  const paths = `${matching} ${others}`.trim().split(" ");
  expect(paths.filter(compilePatterns(patterns.split(" ")))).toEqual(matching.split(" "));
});

test.each(["README.md", "app/[id]/(a)/{b}.ts", "!a", "a*b/c?", "[x]"])("a literal pattern matches only %s", (path) => {
  const others = [`x/${path}`, "app/i/a/b.ts", "axb/cd", "x"];
  expect([path, ...others].filter(compilePatterns([createLiteralPattern(path)]))).toEqual([path]);
});
