import type { FileSystemView } from "../file-system-view.ts";
import { createWildcardMatcher, encodeGlob, isLiteral, UNKNOWN } from "../sentinels.ts";
import { isDirectory, overlapsProject, recordTransfer } from "../transfer.ts";
import { getBaseName } from "../workspace.ts";
import { type ParsedOptions, parseOptions } from "./options.ts";
import { type Invocation, ignoreInvocation, type ProgramAnalyzer, type ProgramTable } from "./program.ts";
import { createSubcommandAnalyzer, hasHelpOption } from "./program-spec.ts";

const TARGET_DIRECTORY_OPTIONS = "-t --target-directory";
const REMOTE_PATH_PATTERN = /^(?:[^/]{2,}:|\w+:\/\/)/;

function parseTransferOperands(
  options: ParsedOptions,
  files: FileSystemView,
): { sources: string[]; target: string; isTargetDirectory?: boolean } | undefined {
  if (hasHelpOption(options)) return undefined;
  const targetDirectory = options.getValue(TARGET_DIRECTORY_OPTIONS);
  if (targetDirectory !== undefined)
    return { sources: options.operands, target: targetDirectory, isTargetDirectory: true };
  const sources = options.operands.flatMap((word) => files.expandGlob(word));
  const target = sources.pop();
  if (target === undefined) return undefined;
  if (sources.length === 0 && !isLiteral(target)) files.markOpaque();
  return { sources, target, isTargetDirectory: options.hasOption("-T --no-target-directory") ? false : undefined };
}

function analyzeCopy({ program, args, files }: Invocation): void {
  const options = parseOptions(
    args,
    `${TARGET_DIRECTORY_OPTIONS} -S --suffix${program === "install" ? " -m -o -g --mode" : ""}`,
  );
  if (program === "install" && options.hasOption("-d --directory")) {
    for (const name of options.operands) files.recordDirectoryCreation(name);
    return;
  }
  const operands = parseTransferOperands(options, files);
  if (!operands) return;
  const removes = program === "mv";
  const recursive = removes || options.hasOption("-r -R -a --recursive --archive");
  if (!options.hasOption("--parents"))
    recordTransfer(files, operands.sources, operands.target, {
      removes,
      recursive,
      isTargetDirectory: operands.isTargetDirectory,
    });
  else
    for (const source of operands.sources)
      recordTransfer(files, [source], `${operands.target}/${source}`, { recursive, isTargetDirectory: false });
}

function analyzeLink({ args, files }: Invocation): void {
  const options = parseOptions(args, `${TARGET_DIRECTORY_OPTIONS} -S --suffix`);
  if (options.operands.length === 1 && !options.hasOption(TARGET_DIRECTORY_OPTIONS)) options.operands.push(".");
  const operands = parseTransferOperands(options, files);
  if (!operands) return;
  const replacesLink =
    options.hasOption("-n -h --no-dereference") && files.getEntryKind(operands.target, true) === "link";
  const isTargetDirectory = operands.isTargetDirectory ?? (!replacesLink && isDirectory(files, operands.target));
  for (const source of operands.sources) {
    const name = isTargetDirectory ? `${operands.target}/${getBaseName(source)}` : operands.target;
    files.recordWrite(name, { noFollow: true });
    const usesLiteralTarget = options.hasOption("-s --symbolic") && !options.hasOption("-r --relative");
    if (isLiteral(source))
      files.setPlannedEntry(name, { kind: "link", target: usesLiteralTarget ? source : files.getRealPath(source) });
  }
}

const RSYNC_VALUE_OPTIONS = `-e --rsh -f --filter --exclude --include --exclude-from --include-from --files-from --chmod --chown
  --bwlimit --port --timeout --log-file --link-dest --backup-dir`;

function analyzeRsync({ program, args, files }: Invocation): void {
  const options = parseOptions(args, program === "scp" ? "-P -i -o -F -l -J -c -S" : RSYNC_VALUE_OPTIONS);
  const sources = options.operands.slice(0, -1);
  const target = options.operands.at(-1);
  if (target === undefined || options.hasOption("-n --dry-run --list-only")) return;
  if (options.hasOption("--remove-source-files")) {
    for (const source of sources)
      if (!REMOTE_PATH_PATTERN.test(source)) files.recordWrite(source, { recursive: true, removes: true });
  }
  if (REMOTE_PATH_PATTERN.test(target)) return;
  if (options.hasOption("-f --filter --include --exclude-from --include-from --files-from")) {
    files.recordWritesInDirectory(target);
    return;
  }
  const excludeMatchers = options
    .getValues("--exclude")
    .map((glob) => createWildcardMatcher(encodeGlob(glob.replace(/^\/|\/$/g, ""))));
  const isExcluded = (relativePath: string): boolean =>
    excludeMatchers.some(
      (matchesGlob) => matchesGlob(relativePath) || relativePath.split("/").some((part) => matchesGlob(part)),
    );
  const recursive = options.hasOption("-r -a --recursive --archive");
  for (const source of sources) {
    const contentsOnly = program === "rsync" && /(?:^|\/)\.?$/.test(source);
    const localSource = REMOTE_PATH_PATTERN.test(source)
      ? `${UNKNOWN}/${source.slice(source.indexOf(":") + 1)}`
      : source;
    const isSourceDirectory = program === "rsync" && files.getEntryKind(localSource) === "directory";
    const isTargetDirectory = contentsOnly || isSourceDirectory || sources.length > 1 || isDirectory(files, target);
    recordTransfer(files, [contentsOnly ? `${localSource}/.` : localSource], target, {
      recursive,
      isTargetDirectory,
      isExcluded,
    });
    const mirrorDirectory = contentsOnly ? target : `${target}/${getBaseName(source)}`;
    if (
      !options.hasOption("--delete --delete-after --delete-before --delete-during") ||
      !overlapsProject(files, mirrorDirectory)
    )
      continue;
    for (const { path } of files.listFilesRecursively(mirrorDirectory)) {
      const relativePath = path.slice(mirrorDirectory.length).replace(/^\//, "");
      if (!isExcluded(relativePath) && !files.getEntryKind(`${localSource}/${relativePath}`, true))
        files.recordWrite(path, { recursive: true, removes: true, noFollow: true });
    }
  }
}

/** Analyzes `docker cp` and `kubectl cp`, which use the same remote path syntax as `scp`. */
export function analyzeContainerCopy(call: Invocation): void {
  const { operands } = parseOptions(call.args, "-n -c --namespace --container");
  analyzeRsync({ ...call, program: "scp", args: ["-r", ...operands] });
}

const BUCKET_VALUE_OPTIONS = `--profile --region --endpoint-url --exclude --include --acl --sse --content-type --cache-control
  --metadata --storage-class --project -x`;

/** Analyzes `aws s3 cp` and equivalent commands, whose source or target is a bucket URL. */
function analyzeBucketCopy(call: Invocation): void {
  const options = parseOptions(call.args, BUCKET_VALUE_OPTIONS);
  if (options.hasOption("--dryrun --dry-run") || hasHelpOption(options)) return;
  const target = options.operands.at(-1) ?? "-";
  if (target === "-" || REMOTE_PATH_PATTERN.test(target)) return;
  if (options.hasOption("-r -R --recursive")) call.files.recordWritesInDirectory(target);
  else analyzeRsync({ ...call, program: "scp", args: options.operands });
}

const analyzeBucketSync: ProgramAnalyzer = (call) => analyzeBucketCopy({ ...call, args: [...call.args, "-r"] });

const analyzeBucketCommand = createSubcommandAnalyzer({
  cp: analyzeBucketCopy,
  "sync rsync": analyzeBucketSync,
  "ls cat": ignoreInvocation,
});

// Perl's `rename` takes one expression before the files, and the util-linux version takes two strings. Both remove
// the original paths.
const analyzeRename: ProgramAnalyzer = ({ args, files }) => {
  const options = parseOptions(args);
  if (options.hasOption("-n --no-act --dry-run --nono")) return;
  const names = options.operands.slice(/^[sy]\W/.test(options.operands[0] ?? "") ? 1 : 2);
  for (const name of names) files.recordWrite(name, { recursive: true, removes: true, noFollow: true });
  files.markOpaque();
};

export const TRANSFERS: ProgramTable = {
  "cp gcp mv install": analyzeCopy,
  "ln link": analyzeLink,
  "rsync scp": analyzeRsync,
  aws: createSubcommandAnalyzer({ s3: analyzeBucketCommand }),
  gcloud: createSubcommandAnalyzer({ storage: analyzeBucketCommand }),
  gsutil: analyzeBucketCommand,
  "rename prename": analyzeRename,
};
