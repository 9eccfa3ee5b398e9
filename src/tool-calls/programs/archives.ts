import type { FileSystemView } from "../file-system-view.ts";
import { encodeGlob, UNKNOWN } from "../sentinels.ts";
import { parseOptions } from "./options.ts";
import { type Invocation, ignoreInvocation, type ProgramAnalyzer, type ProgramTable } from "./program.ts";
import { createSpecAnalyzer, createSubcommandAnalyzer } from "./program-spec.ts";

const TAR_VALUE_OPTIONS =
  "-f --file -C --directory -T --files-from -X --exclude-from --exclude -I -b --strip-components --transform";

function analyzeTar({ args, files }: Invocation): void {
  const options = parseOptions(normalizeTarArguments(args), TAR_VALUE_OPTIONS);
  const directory = options.getValue("-C --directory") ?? ".";
  if (options.hasOption("-x --extract --get")) {
    const renamesMembers = options.hasOption("--strip-components --transform");
    if (!options.hasOption("-O --to-stdout"))
      recordExtraction(files, directory, renamesMembers ? [] : options.operands);
  } else if (options.hasOption("-c -r -u -A --create --append --update --delete")) {
    for (const name of options.getValues("-f --file")) if (name !== "-") files.recordWrite(name);
    if (!options.hasOption("--remove-files")) return;
    for (const name of options.operands)
      files.withWorkingDirectory(directory).recordWrite(name, { recursive: true, removes: true, noFollow: true });
  }
}

/**
 * Converts traditional tar syntax such as `czf a.tgz` to dashed options. The values in `rest` are in the order of their
 * option letters.
 */
function normalizeTarArguments([first = "", ...rest]: string[]): string[] {
  if (!/^[A-Za-z]{1,20}$/.test(first)) return [first, ...rest];
  const flags = [...first].flatMap((letter) =>
    "fCTXIb".includes(letter) ? [`-${letter}`, rest.shift() ?? ""] : `-${letter}`,
  );
  return [...flags, ...rest];
}

function recordExtraction(files: FileSystemView, directory: string, members: string[]): void {
  if (members.length === 0) files.recordWritesInDirectory(directory);
  else files.markOpaque();
  for (const member of members)
    files.withWorkingDirectory(directory).recordWrite(member.replace(/\*+/g, UNKNOWN), { recursive: true });
}

function createCompressorAnalyzer(suffix: string, { decompresses = false, keepsInput = false } = {}): ProgramAnalyzer {
  return ({ args, files }) => {
    const options = parseOptions(args, "-o -S -T --suffix");
    if (options.hasOption("-c -t -l --stdout --to-stdout --test --list")) return;
    const isDecompressing = decompresses || options.hasOption("-d --decompress --uncompress");
    for (const name of options.operands.flatMap((word) => files.expandGlob(word))) {
      if (name === "-") continue;
      const recursive = options.hasOption("-r --recursive");
      if (options.hasOption("--rm") || !(keepsInput || options.hasOption("-k --keep")))
        files.recordWrite(name, { removes: true, recursive });
      const outputPath = isDecompressing ? name.replace(/\.tgz$/, ".tar.gz").replace(/\.\w+$/, "") : name + suffix;
      if (files.getEntryKind(name) !== "directory") files.recordWrite(options.getValue("-o") ?? outputPath);
    }
  };
}

const analyzeUnzip: ProgramAnalyzer = ({ args, files }) => {
  const excludeIndex = args.indexOf("-x");
  const options = parseOptions(excludeIndex < 0 ? args : args.slice(0, excludeIndex), "-d -P");
  if (options.hasOption("-l -t -p -c -v -z -Z")) return;
  recordExtraction(
    files,
    parseOptions(args, "-d -P").getValue("-d") ?? ".",
    options.hasOption("-j") ? [] : options.operands.slice(1),
  );
};

const analyzeZip: ProgramAnalyzer = ({ args, files }) => {
  const options = parseOptions(args, "-x -i -P -b -n");
  const [archive, ...members] = options.operands;
  if (archive !== undefined && archive !== "-") files.recordWrite(/\.\w+$/.test(archive) ? archive : `${archive}.zip`);
  if (options.hasOption("-m --move"))
    for (const name of members) files.recordWrite(encodeGlob(name), { recursive: true, removes: true });
};

const analyzeSevenZipExtraction: ProgramAnalyzer = ({ args, files }) =>
  files.recordWritesInDirectory(parseOptions(args, "-o? -p?").getValue("-o") || ".");

export const ARCHIVERS: ProgramTable = {
  "tar gtar bsdtar": analyzeTar,
  unzip: analyzeUnzip,
  zip: analyzeZip,
  "7z 7za 7zz": createSubcommandAnalyzer({
    "a u d": createSpecAnalyzer({ writtenOperands: "first" }),
    "x e": analyzeSevenZipExtraction,
    "l t": ignoreInvocation,
  }),
  "gzip pigz": createCompressorAnalyzer(".gz"),
  bzip2: createCompressorAnalyzer(".bz2"),
  xz: createCompressorAnalyzer(".xz"),
  zstd: createCompressorAnalyzer(".zst", { keepsInput: true }),
  "gunzip bunzip2 unxz": createCompressorAnalyzer("", { decompresses: true }),
  unzstd: createCompressorAnalyzer("", { decompresses: true, keepsInput: true }),
};
