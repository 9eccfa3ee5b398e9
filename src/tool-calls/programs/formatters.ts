import { expand as expandBraces } from "brace-expansion";
import type { FileSystemView } from "../file-system-view.ts";
import { encodeGlob, isLiteral } from "../sentinels.ts";
import { TOOL_DIRECTORY_PATTERN } from "../walk.ts";
import { createIgnorePredicate } from "./ignore-files.ts";
import { getNameSet, parseOptions } from "./options.ts";
import type { ProgramAnalyzer, ProgramTable } from "./program.ts";
import { createSubcommandAnalyzer, hasHelpOption } from "./program-spec.ts";

interface FormatterSpec {
  /** The extensions of the files that the formatter processes in a directory operand. */
  extensions: string;
  /** If set, the formatter rewrites files only when one of these flags is present. */
  writeFlags?: string;
  /** The flags that disable rewriting. */
  readOnlyFlags?: string;
  valueOptions?: string;
  /** The options whose value is the path of a report file. */
  reportFileOptions?: string;
  /** True if the formatter processes the working directory when it has no operands. */
  defaultsToCwd?: boolean;
  /** The gitignore-style files that list the paths which the formatter skips. */
  ignoreFiles?: string;
}

const SCRIPT_EXTENSIONS = "js jsx mjs cjs ts tsx mts cts";
const WEB_EXTENSIONS = `${SCRIPT_EXTENSIONS} json jsonc css graphql vue`;
const PYTHON_EXTENSIONS = "py pyi";
const COMMON_VALUE_OPTIONS = `--config --config-path --ignore-path --ignore-pattern --ignore --exclude --extend-exclude --select
  --extend-select --line-length --target-version --format --output-format --cache-location --stdin-filepath
  --stdin-filename --log-level --plugin --parser`;
const OUTPUT_DIRECTORY_PATTERN = /^(?:dist|build|target|vendor|coverage)$/;
const MAX_GLOB_COUNT = 100;

function createFormatterAnalyzer({
  extensions,
  writeFlags,
  readOnlyFlags = "",
  valueOptions = "",
  reportFileOptions = "",
  defaultsToCwd,
  ignoreFiles,
}: FormatterSpec): ProgramAnalyzer {
  const allValueOptions = `${COMMON_VALUE_OPTIONS} ${valueOptions} ${reportFileOptions}`;
  return ({ args, files }) => {
    const options = parseOptions(
      args.filter((arg) => arg !== "--"),
      allValueOptions,
    );
    for (const report of options.getValues(reportFileOptions)) files.recordWrite(report);
    if (
      (writeFlags !== undefined && !options.hasOption(writeFlags)) ||
      options.hasOption(readOnlyFlags) ||
      hasHelpOption(options)
    )
      return;
    const operands = options.operands.filter((operand) => operand !== "-" && operand[0] !== "!");
    if (options.operands.length === 0 && defaultsToCwd) operands.push(".");
    // The configuration selects the files and the fixes, so the actual changes are detected after the call.
    files.markOpaque();
    const isIgnored = createIgnorePredicate(
      files,
      options.hasOption("--ignore-path") ? options.getValues("--ignore-path") : (ignoreFiles?.split(" ") ?? []),
    );
    // Formatters expand quoted globs themselves. The Go package pattern `./...` is treated as a directory.
    for (const operand of operands.flatMap((word) => expandBraces(word, { max: MAX_GLOB_COUNT }))) {
      const glob = files.getEntryKind(operand) ? operand : encodeGlob(operand.replace(/(^|\/)\.\.\.$/, "$1."));
      for (const name of files.expandGlob(glob)) {
        const isGenerated =
          name !== glob && name.split("/").some((part) => OUTPUT_DIRECTORY_PATTERN.test(part) && !glob.includes(part));
        if (!isGenerated) recordFormattedFiles(files, name, getNameSet(extensions), isIgnored);
      }
    }
  };
}

function recordFormattedFiles(
  files: FileSystemView,
  name: string,
  extensions: Set<string>,
  isIgnored: (name: string) => boolean,
): void {
  if (!isLiteral(name) || (files.getEntryKind(name) !== "directory" && name !== ".")) {
    if (!isLiteral(name) || !isIgnored(name)) files.recordWrite(name, { preservesMeaning: true });
    return;
  }
  let hasMatchingFile = false;
  files.visitDirectory(name, (entry) => {
    if (entry.kind === "file" && extensions.has(entry.name.slice(entry.name.lastIndexOf(".") + 1))) {
      hasMatchingFile = true;
      if (!isIgnored(entry.path)) files.recordWrite(entry.path, { preservesMeaning: true });
    }
    // Skip tool-managed and output directories, which ignore files usually list, and hidden directories, which contain
    // tool configuration.
    return (
      entry.name[0] !== "." && !TOOL_DIRECTORY_PATTERN.test(entry.name) && !OUTPUT_DIRECTORY_PATTERN.test(entry.name)
    );
  });
  if (!hasMatchingFile) files.recordWritesInDirectory(name, `.${[...extensions][0]}`);
}

const BIOME_WRITE_FLAGS = "--write --fix --apply --apply-unsafe";
const RUFF_SPEC = {
  extensions: `${PYTHON_EXTENSIONS} ipynb`,
  defaultsToCwd: true,
  reportFileOptions: "-o --output-file",
};
const analyzeRuffCheck = createFormatterAnalyzer({
  ...RUFF_SPEC,
  writeFlags: "--fix --fix-only --add-noqa",
  readOnlyFlags: "--diff --no-fix",
});

export const analyzeDenoFmt: ProgramAnalyzer = createFormatterAnalyzer({
  extensions: `${WEB_EXTENSIONS} md`,
  readOnlyFlags: "--check",
  ignoreFiles: ".gitignore",
  defaultsToCwd: true,
});

const FORMATTER_SPECS: Record<string, FormatterSpec> = {
  prettier: {
    extensions: `${WEB_EXTENSIONS} md mdx yml yaml scss less html`,
    writeFlags: "--write -w",
    ignoreFiles: ".prettierignore .gitignore",
    valueOptions: "--print-width --tab-width --trailing-comma --end-of-line --loglevel --arrow-parens --prose-wrap",
  },
  "eslint eslint_d oxlint standard xo tslint": {
    extensions: SCRIPT_EXTENSIONS,
    writeFlags: "--fix",
    valueOptions: "-c -f -p --ext --rule --max-warnings --fix-type --env --project",
    reportFileOptions: "-o --output-file",
    defaultsToCwd: true,
  },
  oxfmt: {
    extensions: WEB_EXTENSIONS,
    readOnlyFlags: "--check --list-different",
    ignoreFiles: ".prettierignore .gitignore",
    valueOptions: "-c",
    defaultsToCwd: true,
  },
  stylelint: {
    extensions: "css scss less",
    writeFlags: "--fix",
    valueOptions: "-c -f",
    ignoreFiles: ".stylelintignore",
  },
  "markdownlint markdownlint-cli markdownlint-cli2": {
    extensions: "md",
    writeFlags: "--fix -f",
    valueOptions: "-c -i",
    ignoreFiles: ".markdownlintignore",
  },
  mdformat: { extensions: "md", readOnlyFlags: "--check", valueOptions: "--wrap" },
  black: {
    extensions: PYTHON_EXTENSIONS,
    readOnlyFlags: "--check --diff -c --code",
    valueOptions: "-l -t -c --code --include",
  },
  isort: {
    extensions: PYTHON_EXTENSIONS,
    readOnlyFlags: "--check --check-only -c --diff --stdout",
    valueOptions: "-l -p -s --profile --skip",
  },
  "autopep8 yapf autoflake docformatter": {
    extensions: PYTHON_EXTENSIONS,
    writeFlags: "-i --in-place",
    valueOptions: "--style --max-line-length",
  },
  pyupgrade: { extensions: PYTHON_EXTENSIONS },
  "gofmt goimports gofumpt": { extensions: "go", writeFlags: "-w", valueOptions: "-long -r -local" },
  rustfmt: { extensions: "rs", readOnlyFlags: "--check --emit", valueOptions: "--edition --emit" },
  "clang-format": {
    extensions: "c h cc cpp hpp",
    writeFlags: "-i",
    readOnlyFlags: "-n --dry-run",
    valueOptions: "-long -style --style",
  },
  shfmt: { extensions: "sh bash", writeFlags: "-w --write", valueOptions: "-long -i -ln" },
  rubocop: {
    extensions: "rb",
    writeFlags: "-a -A -x --autocorrect --autocorrect-all --auto-correct --fix-layout",
    valueOptions: "-c -f --only --except",
    defaultsToCwd: true,
  },
  standardrb: { extensions: "rb", writeFlags: "--fix", defaultsToCwd: true },
  "google-java-format": { extensions: "java", writeFlags: "-i -r --replace" },
  ktlint: { extensions: "kt kts", writeFlags: "-F", defaultsToCwd: true },
  swiftformat: { extensions: "swift", readOnlyFlags: "--lint --dryrun" },
  stylua: { extensions: "lua", readOnlyFlags: "--check -c" },
  pg_format: { extensions: "sql", writeFlags: "-i --inplace", valueOptions: "-s -u" },
  "sql-formatter": { extensions: "sql", writeFlags: "--fix", valueOptions: "-l --language -c" },
  codespell: {
    extensions: `${WEB_EXTENSIONS} ${PYTHON_EXTENSIONS} md txt`,
    writeFlags: "-w --write-changes",
    valueOptions: "-L -S",
    defaultsToCwd: true,
  },
};

export const FORMATTERS: ProgramTable = {
  ...Object.fromEntries(Object.entries(FORMATTER_SPECS).map(([names, spec]) => [names, createFormatterAnalyzer(spec)])),
  biome: createSubcommandAnalyzer({
    "check format lint ci": createFormatterAnalyzer({
      extensions: WEB_EXTENSIONS,
      writeFlags: BIOME_WRITE_FLAGS,
      valueOptions: "--only --skip",
      defaultsToCwd: true,
    }),
  }),
  ruff: createSubcommandAnalyzer(
    { format: createFormatterAnalyzer({ ...RUFF_SPEC, readOnlyFlags: "--check --diff" }), check: analyzeRuffCheck },
    analyzeRuffCheck,
  ),
  dprint: createSubcommandAnalyzer({
    fmt: createFormatterAnalyzer({ extensions: `${WEB_EXTENSIONS} md`, defaultsToCwd: true }),
  }),
  sqlfluff: createSubcommandAnalyzer({
    "fix format": createFormatterAnalyzer({
      extensions: "sql",
      valueOptions: "-d --dialect -r --rules",
      defaultsToCwd: true,
    }),
  }),
  "terraform tofu": createSubcommandAnalyzer({
    fmt: createFormatterAnalyzer({
      extensions: "tf tfvars",
      readOnlyFlags: "-check",
      valueOptions: "-long",
      defaultsToCwd: true,
    }),
  }),
  "dart mix zig": createSubcommandAnalyzer({
    "format fmt": createFormatterAnalyzer({
      extensions: "dart ex exs zig",
      readOnlyFlags: "--check --check-formatted -o --output",
    }),
  }),
  cargo: createSubcommandAnalyzer({
    fmt: createFormatterAnalyzer({
      extensions: "rs",
      readOnlyFlags: "--check",
      valueOptions: "-p --package --manifest-path",
      defaultsToCwd: true,
    }),
  }),
  go: createSubcommandAnalyzer({
    fmt: createFormatterAnalyzer({ extensions: "go", readOnlyFlags: "-n", defaultsToCwd: true }),
  }),
};
