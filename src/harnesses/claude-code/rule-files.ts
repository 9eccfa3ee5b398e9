import type { RuleFileLayout } from "../harness.ts";
import { markdownImports } from "../markdown-imports.ts";

export const ruleFiles: RuleFileLayout = {
  locations: ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules/"],
  fallbackLocations: ["AGENTS.md", ".claude/AGENTS.md"],
  userLocations: ["CLAUDE.md", "rules/"],
  searchRoot: "file-system",
  imports: markdownImports,
  isSkippedAtStart(path, frontMatter) {
    const [, globs = ""] = /^paths:(.*(?:\n[ \t-].*)*)/m.exec(frontMatter) ?? [];
    // The glob `**` matches every file, so it is not a condition.
    return !path.endsWith(".md") || /[^\s"'[\],*-]/.test(globs);
  },
};
