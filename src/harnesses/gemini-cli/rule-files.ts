import type { RuleFileLayout } from "../harness.ts";

export const ruleFiles: RuleFileLayout = {
  locations: ["GEMINI.md"],
  userLocations: ["GEMINI.md"],
  searchRoot: "checkout",
  settings: {
    fileName: "settings.json",
    // The file can contain comments, so it is not parsed as JSON.
    parseLocations(text) {
      const [, value = ""] = /^(?![ \t]*\/\/).*?"fileName"\s*:\s*(\[[^\]]*\]|"[^"]*")/m.exec(text) ?? [];
      return Array.from(value.matchAll(/"([^"\n]+)"/g), ([, name = ""]) => name);
    },
  },
  imports: {
    maxDepth: 5,
    boundary: "checkout",
    // Only backticks delimit code, and punctuation after a path is part of the path.
    findPaths: (text) =>
      Array.from(text.replace(/(`{1,4}).*?\1/gs, "`").matchAll(/(?<!\S)@([./a-z]\S*)/gi), ([, path = ""]) => path),
  },
};
