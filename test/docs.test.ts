import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { repositoryRoot } from "./support/cli.ts";

const pages = globSync(["*.md", "{docs,bench,plugin}/**/*.md"], { cwd: repositoryRoot });
const parsePage = (page: string) => new MarkdownIt().parse(readFileSync(join(repositoryRoot, page), "utf8"), {});

/** Returns the targets of the relative links and images in `page`. */
function listLinks(page: string) {
  return parsePage(page)
    .flatMap(({ children }) => children ?? [])
    .flatMap((token) => token.attrGet("href") ?? token.attrGet("src") ?? [])
    .map(String)
    .filter((link) => !URL.canParse(link));
}

/** Returns the anchors that GitHub derives from the headings of `page`. */
function listAnchors(page: string) {
  return parsePage(page)
    .filter((_token, index, tokens) => tokens[index - 1]?.type === "heading_open")
    .map(({ content }) =>
      content
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
}

test.each(pages)("every relative link and anchor in %s resolves", (page) => {
  const brokenLinks = listLinks(page).filter((link) => {
    const [path, anchor] = link.split("#");
    const target = path === "" ? page : join(dirname(page), path);
    return !existsSync(join(repositoryRoot, target)) || (anchor !== undefined && !listAnchors(target).includes(anchor));
  });
  expect(brokenLinks).toEqual([]);
});

test("the README links to every page of the manual", () => {
  const manualPages = pages.filter((page) => page.startsWith("docs/"));
  expect(manualPages).toContain("docs/guides/audit-past-sessions.md");
  expect(listLinks("README.md")).toEqual(expect.arrayContaining(manualPages));
});
