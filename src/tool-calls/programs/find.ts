import type { FileSystemView } from "../file-system-view.ts";
import { concatOutputs, createLineOutput, type LazyOutput } from "../lazy-output.ts";
import { createWildcardMatcher, decodeSentinels, encodeGlob, NO_MATCH, STAR, UNKNOWN } from "../sentinels.ts";
import type { DirectoryEntry } from "../walk.ts";
import { getBaseName } from "../workspace.ts";
import { createTextMatcher } from "./listers.ts";
import { getNameSet, parseOptions } from "./options.ts";
import type { Invocation, ProgramTable } from "./program.ts";
import { READ_ONLY_PROGRAMS } from "./utilities.ts";

interface FindEntry extends DirectoryEntry {
  isPruned?: boolean;
}

/**
 * Returns undefined if the result depends on an attribute of `entry` that is not modeled, such as its modification
 * time.
 */
type FindPredicate = (entry: FindEntry) => boolean | undefined;

interface FindAction {
  /** The command and its arguments, including the `{}` placeholder. Undefined for a print action. */
  words?: string[];
  usesEntryDirectory?: boolean;
  matchedPaths: string[];
}

const VALUE_PRIMARIES = `-mtime -mmin -atime -amin -ctime -cmin -newer -newermt -anewer -cnewer -size -perm -user -group -uid -gid
  -links -inum -samefile -regextype -lname -fstype -xtype`;
const ENTRY_KIND_BY_TYPE: Record<string, string> = { f: "file", d: "directory", l: "link" };

/** Parses the expression of a `find` command into a predicate and a list of actions. */
class FindExpressionParser {
  readonly actions: FindAction[] = [];
  readonly depth = { min: 0, max: Number.POSITIVE_INFINITY };
  /** The last non-negated `-name` pattern. It is used to construct the target path when no file matches. */
  namePattern = STAR;
  #wordIndex = 0;
  readonly #words: string[];
  readonly #files: FileSystemView;

  constructor(words: string[], files: FileSystemView) {
    this.#words = words;
    this.#files = files;
  }

  parseDisjunction(): FindPredicate {
    const alternatives = [this.#parseConjunction()];
    while (this.#consumeWord("-o -or ,")) alternatives.push(this.#parseConjunction());
    return combinePredicates(alternatives, true);
  }

  addAction(words?: string[], usesEntryDirectory?: boolean): FindPredicate {
    const action: FindAction = { words, usesEntryDirectory, matchedPaths: [] };
    this.actions.push(action);
    return ({ path, kind }) => {
      // The `-delete` action removes only empty directories, so directory entries are not recorded.
      if (words?.[0] !== "unlink" || kind !== "directory") action.matchedPaths.push(path);
      return true;
    };
  }

  #parseConjunction(): FindPredicate {
    const predicates: FindPredicate[] = [];
    while (this.#wordIndex < this.#words.length && !getNameSet("-o -or , )").has(this.#words[this.#wordIndex] ?? "")) {
      if (!this.#consumeWord("-a -and")) predicates.push(this.#parsePrimary(false));
    }
    return combinePredicates(predicates, false);
  }

  #consumeWord(names: string): boolean {
    const isMatch = getNameSet(names).has(this.#words[this.#wordIndex] ?? "");
    if (isMatch) this.#wordIndex++;
    return isMatch;
  }

  #readWord(): string {
    return this.#words[this.#wordIndex++] ?? "";
  }

  #parsePrimary(isNegated: boolean): FindPredicate {
    const word = this.#readWord();
    switch (word) {
      case "!":
      case "-not": {
        const evaluateEntry = this.#parsePrimary(!isNegated);
        return (entry) => {
          const result = evaluateEntry(entry);
          return result === undefined ? undefined : !result;
        };
      }
      case "(": {
        const evaluateEntry = this.parseDisjunction();
        this.#consumeWord(")");
        return evaluateEntry;
      }
      case "-name":
      case "-iname":
      case "-path":
      case "-ipath":
      case "-wholename": {
        const foldCase = (text: string): string => (word[1] === "i" ? text.toLowerCase() : text);
        const pattern = encodeGlob(this.#readWord());
        const isNameTest = /^-i?name$/.test(word);
        if (isNameTest && !isNegated) this.namePattern = pattern;
        const matchesPattern = createWildcardMatcher(foldCase(pattern));
        return (entry) => matchesPattern(foldCase(isNameTest ? entry.name : entry.path));
      }
      case "-regex":
      case "-iregex": {
        const { matchesText } = createTextMatcher([this.#readWord()], parseOptions(["-i"]));
        return (entry) => (matchesText(entry.path) ? undefined : false);
      }
      case "-type": {
        const kinds = this.#readWord().split(",");
        return (entry) => kinds.some((letter) => ENTRY_KIND_BY_TYPE[letter] === entry.kind);
      }
      case "-maxdepth":
      case "-mindepth":
        this.depth[word === "-maxdepth" ? "max" : "min"] = Number(this.#readWord());
        return () => true;
      case "-empty":
        return ({ path, kind }) =>
          kind === "directory"
            ? !this.#files.log.workspace.disk.listDirectory(this.#files.getRealPath(path)).length
            : this.#files.readText(path) === "";
      case "-prune":
        return (entry) => {
          entry.isPruned = true;
          return true;
        };
      case "-delete":
        return this.addAction(["unlink", "--", "{}"]);
      case "-print":
      case "-print0":
        return this.addAction();
      case "-exec":
      case "-execdir":
      case "-ok":
      case "-okdir": {
        const words: string[] = [];
        while (this.#wordIndex < this.#words.length && !this.#consumeWord(words.at(-1) === "{}" ? "; +" : ";"))
          words.push(this.#readWord());
        return this.addAction(words, word.endsWith("dir"));
      }
      case "-fprint":
      case "-fprint0":
      case "-fls":
        this.#files.recordWrite(this.#readWord());
        return () => true;
      default:
        if (getNameSet(VALUE_PRIMARIES).has(word) || word === "-printf") this.#wordIndex++;
        return () => undefined;
    }
  }
}

/**
 * Combines `predicates` in three-valued logic: a disjunction if `shortCircuitValue` is true, and a conjunction
 * otherwise.
 */
function combinePredicates(predicates: FindPredicate[], shortCircuitValue: boolean): FindPredicate {
  return (entry) => {
    let result: boolean | undefined = !shortCircuitValue;
    for (const evaluateEntry of predicates) {
      const outcome = evaluateEntry(entry);
      if (outcome === shortCircuitValue) return shortCircuitValue;
      if (outcome === undefined) result = undefined;
    }
    return result;
  };
}

function analyzeFind(call: Invocation): LazyOutput {
  const { files, shell } = call;
  const args = call.args.filter((arg, index) => index > 1 || !/^-[HLPE]$/.test(arg));
  const splitIndex = args.findIndex((arg) => /^[-(!]/.test(arg));
  const pathOperands = splitIndex < 0 ? args : args.slice(0, splitIndex);
  const expression = new FindExpressionParser(args.slice(pathOperands.length), files);
  let evaluateEntry = expression.parseDisjunction();
  if (expression.actions.length === 0)
    evaluateEntry = combinePredicates([evaluateEntry, expression.addAction()], false);

  let hasSearched = false;
  const getMatchedPaths = (action: FindAction): string[] => {
    const startPaths = pathOperands.length > 0 ? pathOperands.flatMap((word) => files.expandGlob(word)) : ["."];
    if (!hasSearched)
      for (const startPath of startPaths) searchDirectory(files, startPath, evaluateEntry, expression.depth);
    hasSearched = true;
    // If no entry matched, return a `NO_MATCH` glob so that the target directory of the command is still evaluated.
    return action.matchedPaths.length > 0
      ? action.matchedPaths
      : startPaths.map((startPath) => `${startPath}/${NO_MATCH}${expression.namePattern}`);
  };
  return concatOutputs(
    expression.actions.map((action) => {
      const { words, usesEntryDirectory } = action;
      if (!words) return args.includes("-printf") ? undefined : createLineOutput(() => getMatchedPaths(action));
      const analyzeForPath = (path: string): LazyOutput => {
        const workingView = usesEntryDirectory ? files.withWorkingDirectory(`${path}/..`) : files;
        const name = usesEntryDirectory ? `./${getBaseName(path)}` : path;
        return shell.createSubshell(workingView).analyzeCommand(words.map((word) => word.replaceAll("{}", () => name)));
      };
      if (!isReadOnlyCommand(words)) return concatOutputs(getMatchedPaths(action).map(analyzeForPath));
      // For a read-only command, the directory is searched only if a later command consumes the output.
      analyzeForPath(UNKNOWN);
      return () =>
        shell
          .createSubshell()
          .analyzeCommand(words.flatMap((word) => (word === "{}" ? getMatchedPaths(action) : word)))?.() ?? UNKNOWN;
    }),
  );
}

/** Returns true if `program` writes no files, regardless of the path arguments appended to it. */
export function isReadOnlyCommand([program = "echo"]: string[]): boolean {
  return (
    getNameSet(READ_ONLY_PROGRAMS).has(program) ||
    getNameSet("echo cat head tail grep egrep rg ls basename dirname").has(program)
  );
}

function searchDirectory(
  files: FileSystemView,
  startPath: string,
  evaluateEntry: FindPredicate,
  depth: FindExpressionParser["depth"],
): void {
  const kind = files.getEntryKind(startPath, true);
  const visitEntry = (entry: FindEntry): boolean => {
    if (entry.depth >= depth.min) evaluateEntry(entry);
    return !entry.isPruned && entry.depth < depth.max;
  };
  if (
    kind &&
    visitEntry({ path: startPath, name: decodeSentinels(getBaseName(startPath)), kind, depth: 0 }) &&
    kind === "directory"
  )
    files.visitDirectory(startPath, visitEntry);
}

/**
 * Translates an `fd` command to `find` arguments. Its regular expression is approximated by a glob of the literal
 * characters.
 */
function analyzeFd(call: Invocation): LazyOutput {
  const splitIndex = call.args.findIndex((arg) => getNameSet("-x -X --exec --exec-batch").has(arg));
  const command = splitIndex < 0 ? [] : call.args.slice(splitIndex + 1).filter((arg) => arg !== ";");
  const options = parseOptions(
    splitIndex < 0 ? call.args : call.args.slice(0, splitIndex),
    "-e -t -E -d --extension --type --exclude",
  );
  const [pattern = "", ...startPaths] = options.operands;
  const name = options.hasOption("-g --glob")
    ? pattern
    : `*${pattern.replace(/\\(.)|\.\*?|[\^$]/g, (_, escapedCharacter) => escapedCharacter ?? "*")}*`;
  const hiddenGlobs = options.hasOption("-H --hidden") ? [] : [".?*"];
  const excludedGlobs = [...hiddenGlobs, "node_modules", ...options.getValues("-E --exclude")];
  const extensions = options.getValues("-e --extension").flatMap((extension) => ["-o", "-name", `*.${extension}`]);
  const args = [
    ...startPaths,
    ...excludedGlobs.flatMap((glob) => ["-name", glob, "-prune", "-o"]),
    ...["-mindepth", "1", "-iname", name],
    ...options.getValues("-t --type").flatMap((kind) => ["-type", kind.charAt(0)]),
    ...(extensions.length > 0 ? ["(", ...extensions.slice(1), ")"] : []),
    ...(command.length > 0 ? ["-exec", ...command, ...(command.join().includes("{}") ? [] : ["{}"]), ";"] : ["-print"]),
  ];
  return analyzeFind({ ...call, args });
}

export const FILE_FINDERS: ProgramTable = { "find gfind": analyzeFind, "fd fdfind": analyzeFd };
