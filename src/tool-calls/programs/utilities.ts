import { UNKNOWN } from "../sentinels.ts";
import { getBaseName } from "../workspace.ts";
import { parseOptions } from "./options.ts";
import type { Invocation, ProgramAnalyzer, ProgramTable } from "./program.ts";
import { createSpecAnalyzer, createSpecAnalyzers, createSubcommandAnalyzer, hasHelpOption } from "./program-spec.ts";

/**
 * The programs that write no files. A program that is in neither this list nor a `ProgramTable` marks the call as
 * opaque.
 */
export const READ_ONLY_PROGRAMS = `: [ true false test exit return break continue export local declare typeset readonly alias unalias
  shopt umask ulimit let wait jobs disown hash history getopts type which whereis whoami id groups hostname uname arch
  date cal uptime sleep printenv locale tty clear nproc free df du ps top pgrep pkill kill killall lsof netstat ss ping
  dig nslookup host nc ssh wc cut paste join column fold fmt expand rev comm cmp diff colordiff diffstat file stat od
  hexdump strings md5 md5sum sha1sum sha256sum sha512sum shasum cksum expr bc yes jq man tldr cloc tokei zcat zgrep
  zipinfo pbcopy pbpaste open xdg-open getent sw_vers shellcheck actionlint hadolint yamllint flake8 pylint pyright
  journalctl write-host select-string select-object where-object measure-object test-path get-childitem findstr`;

const REMOVAL_SPEC = { writtenOperands: "all", removes: true, noFollow: true } as const;

const CURL_VALUE_OPTIONS = `-o --output --output-dir -D --dump-header -c --cookie-jar --trace --trace-ascii --stderr -H --header -d
  --data --data-raw --data-binary --data-urlencode --json -X --request -u --user -A --user-agent -b --cookie -e -F --form
  -m --max-time --connect-timeout --retry -w --write-out -T --upload-file -x --proxy -K -E -r -C -z --cacert --cert --key`;

function analyzeCurl({ args, files }: Invocation): void {
  const options = parseOptions(args, CURL_VALUE_OPTIONS);
  const remoteNames = options.hasOption("-O --remote-name --remote-name-all")
    ? options.operands.map(getDownloadFileName)
    : [];
  const outputView = files.withWorkingDirectory(options.getValue("--output-dir"));
  for (const name of [...options.getValues("-o --output"), ...remoteNames])
    if (name !== "-") outputView.recordWrite(name);
  for (const name of options.getValues("-D --dump-header -c --cookie-jar --trace --trace-ascii --stderr")) {
    if (name !== "-") files.recordWrite(name);
  }
}

function analyzeWget({ args, files }: Invocation): void {
  const outputFileOptions = "-O --output-document -o --output-file -a --append-output";
  const options = parseOptions(
    args,
    `${outputFileOptions} -P --directory-prefix -T --timeout -t --tries -U -i -e -n --header`,
  );
  for (const name of options.getValues(outputFileOptions)) if (name !== "-") files.recordWrite(name);
  if (options.hasOption("-O --output-document --spider")) return;
  const outputDirectory = options.getValue("-P --directory-prefix") ?? ".";
  if (options.hasOption("-r --recursive -m --mirror -i")) files.recordWritesInDirectory(outputDirectory);
  else
    for (const url of options.operands)
      files.withWorkingDirectory(outputDirectory).recordWrite(getDownloadFileName(url));
}

function getDownloadFileName(url: string): string {
  const path = url.replace(/^\w+:\/\//, "").split(/[?#]/)[0] ?? "";
  return path.includes("/") && !path.endsWith("/")
    ? getBaseName(path)
    : path.includes(UNKNOWN)
      ? UNKNOWN
      : "index.html";
}

const SQL_MUTATION_PATTERN = /(?:^|[;\n])[ \t]*(?:create|insert|update|delete|drop|alter|replace|vacuum|\.import)\b/i;

const analyzeModeOperands = createSpecAnalyzer({ writtenOperands: "after-first", recursiveFlags: "-R --recursive" });

// Replace a mode such as `-x` with a placeholder operand, so that it is not parsed as an option.
const analyzeChmod: ProgramAnalyzer = (call) => {
  const args = call.args.map((arg) => (/^-[rwxXsti]+$|^--reference=/.test(arg) ? "mode" : arg));
  analyzeModeOperands({ ...call, args });
};

const analyzeMkdir: ProgramAnalyzer = ({ args, files }) => {
  for (const name of parseOptions(args, "-m --mode").operands) files.recordDirectoryCreation(name);
};

const analyzeTee: ProgramAnalyzer = ({ args, files, stdin }) => {
  const options = parseOptions(args);
  for (const name of options.operands) {
    files.recordWrite(name);
    if (stdin && !options.hasOption("-a --append")) files.setPlannedEntry(name, { kind: "file", readText: stdin });
  }
  return stdin;
};

const analyzeDd: ProgramAnalyzer = ({ args, files }) => {
  for (const arg of args)
    if (arg.startsWith("of=")) files.recordWrite(arg.slice(3).replace(/^~/, files.log.workspace.home ?? UNKNOWN));
};

const analyzeSplit: ProgramAnalyzer = ({ program, args, files }) => {
  const options = parseOptions(args, "-a -b -C -l -n -t -f --lines --bytes --prefix");
  const prefix = program === "split" ? options.operands[1] : options.getValue("-f --prefix");
  files.recordWrite(`${prefix ?? "x"}${UNKNOWN}`);
};

const analyzeSqlite: ProgramAnalyzer = ({ args, files, stdin }) => {
  const options = parseOptions(args, "-long -cmd -init -separator -newline -nullvalue");
  const [database = "", ...statements] = options.operands;
  const hasMutation = SQL_MUTATION_PATTERN.test(statements.join(";") || (stdin?.() ?? ""));
  if (hasMutation && !/^(?::memory:|file:)/.test(database) && !options.hasOption("-readonly"))
    files.recordWrite(database);
  files.markOpaque();
};

const analyzeVercelEnvPull: ProgramAnalyzer = ({ args, files }) =>
  files.recordWrite(parseOptions(args, "--environment --git-branch -t --token").operands[0] ?? ".env.local");

const analyzeDotenvxUpdate: ProgramAnalyzer = ({ args, files }) => {
  const options = parseOptions(args, "-f --env-file");
  if (options.hasOption("--stdout") || hasHelpOption(options)) return;
  for (const name of options.hasOption("-f --env-file") ? options.getValues("-f --env-file") : [".env"])
    files.recordWrite(name);
};

export const UTILITIES: ProgramTable = {
  ...createSpecAnalyzers({
    "rm unlink": { ...REMOVAL_SPEC, recursiveFlags: "-r -R --recursive" },
    "trash trash-put del-cli": { ...REMOVAL_SPEC, recursive: true },
    rmdir: REMOVAL_SPEC,
    shred: { writtenOperands: "all", valueOptions: "-n -s --iterations --size" },
    touch: { writtenOperands: "all", valueOptions: "-d -r -t --date --reference" },
    truncate: { writtenOperands: "all", valueOptions: "-s -r --size --reference" },
    fallocate: { writtenOperands: "all", valueOptions: "-l -o --length --offset" },
    "sponge mkfifo": { writtenOperands: "all" },
    "dos2unix unix2dos": { writtenOperands: "all", valueOptions: "-c", readOnlyFlags: "-i --info" },
    xxd: { writtenOperands: "second", valueOptions: "-c -g -l -s -o" },
    "iconv base64": { outputFileOptions: "-o --output", valueOptions: "-f -t -w -i" },
    "tree shuf": { outputFileOptions: "-o", valueOptions: "-L -I -P -n" },
    "gpg age": { outputFileOptions: "-o --output", valueOptions: "-r -u -i" },
    "pandoc dot mmdc": { outputFileOptions: "-o --output", valueOptions: "-f -t -T -i -V -M -c" },
    sops: {
      writtenOperands: "all",
      writeFlags: "-i --in-place",
      outputFileOptions: "--output",
      valueOptions: "--age --pgp --kms --config",
    },
    pg_dump: { outputFileOptions: "-f --file", valueOptions: "-d -h -p -U -t -n -F" },
    mysqldump: { outputFileOptions: "-r --result-file", valueOptions: "-u -h -P -p?" },
    psql: { outputFileOptions: "-o --output", valueOptions: "-c -d -f -h -p -U -v -F", opaque: true },
    "jest vitest pytest": { outputFileOptions: "--outputFile --junitxml --junit-xml", opaque: true },
    cpio: { outputDirectoryOptions: "-D --directory", opaque: true },
    openssl: { outputFileOptions: "-out -keyout", valueOptions: "-long" },
    mkcert: { outputFileOptions: "-cert-file -key-file", valueOptions: "-long", opaque: true },
    "ssh-keygen": { outputFileOptions: "-f", valueOptions: "-t -b -C -N -P -m", readOnlyFlags: "-l -y -F -e -B" },
    "convert magick": { writtenOperands: "last", valueOptions: "-long" },
    ffmpeg: { writtenOperands: "last", valueOptions: "-long", opaque: true },
    nbstripout: { writtenOperands: "all", readOnlyFlags: "--dry-run --verify -t" },
    "cg constraintguard": { outputFileOptions: "--html --out" },
    "http https xh": { outputFileOptions: "-o --output", valueOptions: "-a -A -p", opaque: true },
    recode: { writtenOperands: "after-first" },
    setfacl: {
      writtenOperands: "all",
      valueOptions: "-m -x -M -X --set",
      recursiveFlags: "-R --recursive",
      readOnlyFlags: "--test",
    },
    crudini: { writtenOperands: "first", writeFlags: "--set --del --merge" },
    keytool: {
      outputFileOptions: "-file",
      valueOptions: "-long",
      readOnlyFlags: "-import -importcert -printcert -list",
      opaque: true,
    },
  }),
  "chmod chown chgrp chattr": analyzeChmod,
  "mkdir mkdirp": analyzeMkdir,
  tee: analyzeTee,
  dd: analyzeDd,
  "split csplit": analyzeSplit,
  sqlite3: analyzeSqlite,
  vercel: createSubcommandAnalyzer({
    env: createSubcommandAnalyzer({
      pull: analyzeVercelEnvPull,
    }),
  }),
  dotenvx: createSubcommandAnalyzer({
    "set encrypt decrypt rotate": analyzeDotenvxUpdate,
  }),
  jupyter: createSubcommandAnalyzer({
    nbconvert: createSpecAnalyzer({
      writtenOperands: "all",
      writeFlags: "--inplace --clear-output",
      valueOptions: "--to --output",
      opaque: true,
    }),
  }),
  curl: analyzeCurl,
  wget: analyzeWget,
};
