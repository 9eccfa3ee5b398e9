import type { RuleFileLayout } from "../harness.ts";

const FILE_NAMES = ["AGENTS.override.md", "AGENTS.md"];

export const ruleFiles: RuleFileLayout = {
  locations: FILE_NAMES,
  userLocations: FILE_NAMES,
  loadsFirstMatchOnly: true,
  searchRoot: "checkout",
  settings: {
    fileName: "config.toml",
    parseLocations(text) {
      const [, list = ""] = /^project_doc_fallback_filenames[ \t]*=[ \t]*\[([^\]]*)\]/m.exec(text) ?? [];
      return Array.from(list.matchAll(/["']([^"'\n]+)["']/g), ([, name = ""]) => name);
    },
  },
};
