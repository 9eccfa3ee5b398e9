import type { FileSystemView } from "../file-system-view.ts";
import { createLineOutput, type LazyOutput } from "../lazy-output.ts";
import { analyzeUnifiedDiff } from "../patches.ts";
import { createWildcardMatcher, decodeSentinels, encodeGlob, isGlob, isLiteral, STAR, UNKNOWN } from "../sentinels.ts";
import { recordTransfer } from "../transfer.ts";
import { getBaseName, getParentDirectory, getPathWithin, resolveRealPath } from "../workspace.ts";
import { readOperandText } from "./editors.ts";
import { analyzeGrep } from "./listers.ts";
import { getNameSet, parseOptions } from "./options.ts";
import type { Invocation, ProgramAnalyzer, ProgramTable } from "./program.ts";
import { createSpecAnalyzer } from "./program-spec.ts";

const ENTRY_WRITE_OPTIONS = { noFollow: true, recursive: true };
const DIFF_QUERY = ["diff", "--name-only", "--no-renames", "--no-ext-diff", "--relative", "-z"];

/**
 * Runs a read-only git command and returns its NUL-separated output. `query` contains only options chosen in this
 * module; `revisions` and `pathspecs` are untrusted and cannot add options.
 */
function queryGit(
  files: FileSystemView,
  query: string[],
  revisions: string[],
  pathspecs: string[],
): string[] | undefined {
  const words = [...revisions, ...pathspecs];
  if (!isInProjectRepository(files) || words.some((word) => word.includes(UNKNOWN))) return undefined;
  if (revisions.some((revision) => revision.startsWith("-"))) return undefined;
  files.log.consumeSteps(10_000);
  const args = [
    ...query,
    ...revisions,
    ...(pathspecs.length > 0 ? ["--", ...pathspecs.map((pathspec) => decodeSentinels(pathspec))] : []),
  ];
  return files.log.workspace.disk.runGit(args, files.cwd)?.split("\0").filter(Boolean);
}

/**
 * Returns true if `cwd` is in the project and not in a nested repository. Git applies repository configuration, which
 * is untrusted in a repository that the agent cloned.
 */
function isInProjectRepository({ cwd, log: { workspace } }: FileSystemView): boolean {
  if (!isLiteral(cwd)) return false;
  let directory = resolveRealPath(cwd, workspace);
  if (!getPathWithin(directory, workspace.root, workspace)) return false;
  while (directory.length > workspace.root.length && !workspace.disk.getEntryKind(`${directory}/.git`))
    directory = getParentDirectory(directory);
  return directory.length === workspace.root.length;
}

/** Returns the paths on disk that match `pathspecs`. In a pathspec, `*` also matches `/`. */
function expandPathspecs(files: FileSystemView, pathspecs: string[]): string[] {
  return pathspecs.flatMap((pathspec) => {
    if (pathspec === ":/") return files.log.workspace.root;
    if (pathspec.startsWith(":")) return [];
    if (!pathspec.includes("*")) return files.expandGlob(pathspec);
    const matchesPathspec = createWildcardMatcher(encodeGlob(pathspec));
    const matchedPaths = files.listFilesRecursively("").flatMap(({ path }) => (matchesPathspec(path) ? path : []));
    return matchedPaths.length > 0 ? matchedPaths : encodeGlob(pathspec);
  });
}

/**
 * Records writes for `pathspecs`. A file operand is always recorded. For a directory or glob, records the result of
 * `listChangedPaths`, or all matching files if git cannot be queried.
 */
function recordPathspecWrites(
  files: FileSystemView,
  pathspecs: string[],
  listChangedPaths: () => string[] | undefined,
  removes = false,
): void {
  const names = expandPathspecs(files, pathspecs);
  const isDirectory = (name: string): boolean => files.getEntryKind(name, true) === "directory";
  const hasDirectoryOrGlob =
    names.some(isDirectory) || pathspecs.some((pathspec) => pathspec.includes("*") || pathspec.includes(STAR));
  const changedPaths = hasDirectoryOrGlob ? listChangedPaths() : undefined;
  if (changedPaths?.length === 0) {
    // An earlier command of the call can change the result of the query, for example by fetching the revision.
    files.markOpaque();
    // A directory is recorded as `fileless`, which is denied only if the directory itself is protected.
    for (const pathspec of pathspecs) if (isDirectory(pathspec)) files.recordWrite(pathspec);
  }
  const targets = changedPaths
    ? [...changedPaths, ...pathspecs.filter((pathspec) => files.getEntryKind(pathspec, true) === "file")]
    : names;
  for (const name of targets) {
    if (!isDirectory(name)) files.recordWrite(name, { ...ENTRY_WRITE_OPTIONS, removes });
    else
      for (const { path, kind } of files.listFilesRecursively(name))
        if (kind !== "directory") files.recordWrite(path, { ...ENTRY_WRITE_OPTIONS, removes });
  }
}

/**
 * Records writes to the result of `listChangedPaths`, for a command that has no pathspec and applies to the whole
 * working tree.
 */
function recordWorktreeWrites(
  files: FileSystemView,
  listChangedPaths: (rootView: FileSystemView) => string[] | undefined,
): void {
  const { workspace } = files.log;
  const rootView = getPathWithin(files.cwd, workspace.root, workspace)
    ? files.withWorkingDirectory(workspace.root)
    : files;
  const names = listChangedPaths(rootView);
  if (!names) files.markOpaque();
  for (const name of names ?? []) rootView.recordWrite(name, ENTRY_WRITE_OPTIONS);
}

function analyzeGitCheckout({ args, files }: Invocation): void {
  const options = parseOptions(args, "-b -B --orphan --conflict");
  const { operands, separatorIndex } = options;
  if (options.hasOption("-b -B --orphan -t --track --detach")) {
    if (operands.length > 0) files.markOpaque();
    return;
  }
  // The first operand is a revision unless it is an existing path, a glob, or has the syntax of a file name.
  const [firstOperand = ""] = operands;
  const hasFileNameSyntax = /(?:^|\/)\.[a-z]|\w\.[a-z]+$|^\.$/i.test(firstOperand);
  const hasParentDirectory =
    !files.log.hasDisk || files.getEntryKind(firstOperand.slice(0, firstOperand.lastIndexOf("/") + 1)) === "directory";
  const isPath =
    files.getEntryKind(firstOperand, true) !== undefined ||
    isGlob(firstOperand) ||
    (hasFileNameSyntax && hasParentDirectory);
  const isRevision = (): boolean =>
    operands.length === 1 && !!queryGit(files, ["rev-parse", "--verify", "-q"], [`${firstOperand}^{commit}`], []);
  const pathspecIndex = separatorIndex ?? (firstOperand !== "" && isPath && !isRevision() ? 0 : 1);
  const pathspecs = operands.slice(pathspecIndex);
  if (pathspecs.length === 0) files.markOpaque();
  if (pathspecs.length > 0)
    recordPathspecWrites(files, pathspecs, () =>
      queryGit(files, DIFF_QUERY, operands.slice(0, pathspecIndex), pathspecs),
    );
  else if (options.hasOption("-f --force"))
    recordWorktreeWrites(files, (rootView) => queryGit(rootView, DIFF_QUERY, ["HEAD"], []));
}

function analyzeGitRestore({ args, files }: Invocation): void {
  const options = parseOptions(args, "-s --source");
  const isStaged = options.hasOption("-S --staged");
  if (isStaged && !options.hasOption("-W --worktree")) return;
  const source = options.getValue("-s --source") ?? (isStaged ? "HEAD" : undefined);
  recordPathspecWrites(files, options.operands, () =>
    queryGit(files, DIFF_QUERY, source === undefined ? [] : [source], options.operands),
  );
}

function analyzeGitClean({ args, files }: Invocation): void {
  const options = parseOptions(args, "-e --exclude");
  if (options.hasOption("-n --dry-run")) return;
  const query = ["ls-files", "-z", "--others", "--directory", "--no-empty-directory"];
  if (!options.hasOption("-x")) query.push("--exclude-standard", ...(options.hasOption("-X") ? ["--ignored"] : []));
  query.push(...options.getValues("-e --exclude").map((pattern) => `--exclude=${decodeSentinels(pattern)}`));
  const removesDirectories = options.hasOption("-d") || options.operands.length > 0;
  const untrackedPaths = queryGit(files, query, [], options.operands)?.filter(
    (name) => removesDirectories || !name.endsWith("/"),
  );
  // If the git query fails, assume that `-x` and `-X` affect the whole directory, because ignored files cannot be
  // restored from a commit.
  const names =
    untrackedPaths ??
    (options.operands.length > 0
      ? expandPathspecs(files, options.operands)
      : options.hasOption("-x -X")
        ? ["."]
        : [UNKNOWN]);
  for (const name of names) files.recordWrite(name, { ...ENTRY_WRITE_OPTIONS, removes: true });
}

function analyzeGitStash({ args, files }: Invocation): void {
  const options = parseOptions(args, "-m --message");
  const isImplicitPush = options.separatorIndex === 0 || options.operands.length === 0;
  const [action, ...rest] = isImplicitPush ? ["push", ...options.operands] : options.operands;
  if (action === "pop" || action === "apply") {
    const entry = rest[0]?.replace(/^\d+$/, "stash@{$&}") ?? "stash@{0}";
    recordWorktreeWrites(files, (rootView) => queryGit(rootView, DIFF_QUERY, [`${entry}^`, entry], []));
  } else if (action === "push" || action === "save") {
    const pathspecs = action === "push" ? rest : [];
    const untrackedQuery = [
      "ls-files",
      "-z",
      "--others",
      ...(options.hasOption("-a --all") ? ["--directory"] : ["--exclude-standard"]),
    ];
    const listChangedPaths = (view: FileSystemView): string[] | undefined =>
      queryGit(
        view,
        options.hasOption("-S --staged") ? [...DIFF_QUERY, "--cached"] : DIFF_QUERY,
        ["HEAD"],
        pathspecs,
      )?.concat(
        options.hasOption("-u --include-untracked -a --all")
          ? (queryGit(view, untrackedQuery, [], pathspecs) ?? [])
          : [],
      );
    if (pathspecs.length > 0) recordPathspecWrites(files, pathspecs, () => listChangedPaths(files));
    else recordWorktreeWrites(files, listChangedPaths);
  }
}

function analyzeGitApply({ args, files, stdin }: Invocation): void {
  const options = parseOptions(args, "-p -C --directory --exclude --include --whitespace");
  if (options.hasOption("--check --stat --numstat --summary --cached") && !options.hasOption("--apply")) return;
  if (options.hasOption("--exclude --include")) {
    files.markOpaque();
    return;
  }
  const view = files.withWorkingDirectory(options.getValue("--directory"));
  const patches = options.operands.length > 0 ? options.operands.flatMap((word) => files.expandGlob(word)) : ["-"];
  for (const name of patches)
    analyzeUnifiedDiff(readOperandText(name, files, stdin), view, Number(options.getValue("-p") ?? 1));
}

function analyzeGitDiff({ args, files }: Invocation): LazyOutput {
  const options = parseOptions(args, "--output");
  files.recordWrite(options.getValue("--output") ?? "");
  if (!options.hasOption("--name-only")) return undefined;
  return createLineOutput(() => {
    const filters = options.getValues("--diff-filter").map((filter) => `--diff-filter=${filter}`);
    const query = [...DIFF_QUERY, ...(options.hasOption("--cached --staged") ? ["--cached"] : []), ...filters];
    const pathspecIndex = options.separatorIndex ?? options.operands.length;
    return (
      queryGit(files, query, options.operands.slice(0, pathspecIndex), options.operands.slice(pathspecIndex)) ?? [
        UNKNOWN,
      ]
    );
  });
}

function analyzeGitLsFiles({ args, files }: Invocation): LazyOutput {
  return createLineOutput(() => {
    const options = parseOptions(args, "-x --exclude");
    const supportedFlags = [
      "-m",
      "-o",
      "-d",
      "-i",
      "-c",
      "--modified",
      "--others",
      "--deleted",
      "--ignored",
      "--exclude-standard",
    ];
    const flags = supportedFlags.filter((flag) => options.hasOption(flag));
    const listedPaths = queryGit(files, ["ls-files", "-z", ...flags], [], options.operands);
    if (listedPaths?.length || flags.length > 0) return listedPaths ?? [UNKNOWN];
    return expandPathspecs(files, options.operands.length > 0 ? options.operands : ["."]).flatMap((name) => {
      if (files.getEntryKind(name) !== "directory") return name;
      return files.listFilesRecursively(name).flatMap(({ path, kind }) => (kind === "directory" ? [] : path));
    });
  });
}

const analyzeGitGrep: ProgramAnalyzer = (call) => analyzeGrep({ ...call, program: "rg" });

const analyzeGitReset: ProgramAnalyzer = ({ args, files }) => {
  const options = parseOptions(args);
  const revision = options.operands[0] ?? "HEAD";
  if (options.hasOption("--hard"))
    recordWorktreeWrites(files, (rootView) => queryGit(rootView, DIFF_QUERY, [revision], []));
};

const analyzeGitSwitch: ProgramAnalyzer = ({ args, files }) => {
  const options = parseOptions(args, "-c -C");
  if (options.operands.length > 0 || !options.hasOption("-c -C")) files.markOpaque();
  if (options.hasOption("-f --force --discard-changes"))
    recordWorktreeWrites(files, (rootView) => queryGit(rootView, DIFF_QUERY, ["HEAD"], []));
};

const analyzeGitRm: ProgramAnalyzer = ({ args, files }) => {
  const options = parseOptions(args);
  if (options.hasOption("--cached -n --dry-run")) return;
  recordPathspecWrites(files, options.operands, () => queryGit(files, ["ls-files", "-z"], [], options.operands), true);
};

const analyzeGitMv: ProgramAnalyzer = ({ args, files }) => {
  const options = parseOptions(args);
  const target = options.operands.pop();
  if (target !== undefined && !options.hasOption("-n --dry-run"))
    recordTransfer(files, options.operands, target, { removes: true, recursive: true });
};

const analyzeGitClone: ProgramAnalyzer = ({ args, files }) => {
  const [url, directory] = parseOptions(args, "-b -o -c -j --branch --depth --origin --filter --reference").operands;
  if (url !== undefined) files.recordWritesInDirectory(directory ?? getBaseName(url).replace(/\.git$/, ""));
};

const analyzeGitShow: ProgramAnalyzer = ({ args, files }) =>
  files.recordWrite(parseOptions(args, "--output").getValue("--output") ?? "");

const analyzeGitRevParse: ProgramAnalyzer = ({ args, files }) => {
  const { workspace } = files.log;
  const inProject = args.includes("--show-toplevel") && getPathWithin(files.cwd, workspace.root, workspace);
  return inProject ? () => workspace.root : undefined;
};

const SUBCOMMANDS: ProgramTable = {
  checkout: analyzeGitCheckout,
  restore: analyzeGitRestore,
  clean: analyzeGitClean,
  stash: analyzeGitStash,
  apply: analyzeGitApply,
  am: analyzeGitApply,
  diff: analyzeGitDiff,
  "ls-files": analyzeGitLsFiles,
  grep: analyzeGitGrep,
  reset: analyzeGitReset,
  switch: analyzeGitSwitch,
  rm: analyzeGitRm,
  mv: analyzeGitMv,
  clone: analyzeGitClone,
  show: analyzeGitShow,
  archive: createSpecAnalyzer({ outputFileOptions: "-o --output" }),
  "format-patch": createSpecAnalyzer({
    outputDirectoryOptions: "-o --output-directory",
    outputFileOptions: "--output",
    readOnlyFlags: "--stdout",
    opaque: true,
  }),
  "merge-file": createSpecAnalyzer({ writtenOperands: "first", valueOptions: "-L", readOnlyFlags: "-p --stdout" }),
  "rev-parse": analyzeGitRevParse,
};

// These subcommands are read-only, modify only git metadata, or create a separate checkout.
const NON_EDITING_SUBCOMMANDS = `status log blame add branch tag fetch push remote config describe shortlog reflog ls-tree ls-remote cat-file
  rev-list merge-base show-ref for-each-ref symbolic-ref name-rev check-ignore diff-tree range-diff cherry count-objects
  worktree init notes gc fsck version help update-index whatchanged`;

/** Analyzes the commands that the git subcommand `name` executes, as in `git rebase --exec COMMAND`. */
function analyzeNestedCommands(name: string, { args, files, shell }: Invocation): void {
  if (name === "rebase") {
    for (const text of parseOptions(args, "-x --exec").getValues("-x --exec"))
      shell.createSubshell(files).analyzeScript(text);
  } else if (name === "bisect" && args[0] === "run") shell.createSubshell(files).analyzeCommand(args.slice(1));
  else if (name === "submodule" && args.includes("foreach")) {
    const { operands } = parseOptions(args.slice(args.indexOf("foreach") + 1), "", true);
    shell.createSubshell(files.withWorkingDirectory(UNKNOWN)).analyzeScript(operands.join(" "));
  }
}

export function analyzeGit(call: Invocation): LazyOutput {
  const options = parseOptions(call.args, "-C -c --git-dir --work-tree --namespace", true);
  const [name, ...args] = options.operands;
  const files = options
    .getValues("-C --work-tree")
    .reduce((view, directory) => view.withWorkingDirectory(directory), call.files);
  if (name === undefined || getNameSet(NON_EDITING_SUBCOMMANDS).has(name)) return undefined;
  analyzeNestedCommands(name, { ...call, args, files });
  // Other subcommands are opaque: commit hooks may rewrite files, and a merge may write conflict markers.
  if (!Object.hasOwn(SUBCOMMANDS, name)) return void files.markOpaque();
  return SUBCOMMANDS[name]?.({ ...call, args, files }) ?? undefined;
}
