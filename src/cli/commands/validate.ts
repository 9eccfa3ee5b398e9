import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { type Command, Option } from "commander";
import { BUDGET_CAP_NAMES, validateBudget, validateReadLog } from "../../budget/validate.ts";
import { validateConstraintSet } from "../../constraints/constraint-set.ts";
import { ConstraintGuardError, getErrorMessage } from "../../errors.ts";
import { HOOK_HARNESSES } from "../../harnesses/registry.ts";
import {
  PATH_LIST_KEYS,
  validateContract,
  validateProjectPolicy,
  validateSalaciaConfig,
} from "../../project/project.ts";
import { CONTRACT_FILES, findProjectRoot, POLICY_FILE } from "../../project/project-root.ts";
import { parseJsonc } from "../../system/json.ts";
import { stripControlCharacters } from "../../util/control-characters.ts";
import { formatCount } from "../../util/format.ts";
import { getInputName, readInput } from "../input.ts";
import { printJson, printLine } from "../output.ts";
import { assertNoErrors } from "./budget.ts";

const FILE_KINDS = ["policy", "contract", "set", "budget", "read-log", "blocks"] as const;
type FileKind = (typeof FILE_KINDS)[number];

const SALACIA_CONFIG = join(".salacia", "config.json");
// Also matches empty input and JSON in a code fence, for which the JSON parser reports the more useful error.
const JSON_START = /^\s*(?:$|\{|\[\s*[{\]"]|\/[/*]|```json)/;

interface ValidationResult {
  file: string;
  valid: boolean;
  /** A description of the content of a valid file. The property name is a key of the `--json` output. */
  holds?: string;
  error?: string;
  warning?: string;
}

export function defineCommand(command: Command): void {
  command
    .argument(
      "[files...]",
      "JSON files or documents with constraints blocks; - for stdin (default: the project's files)",
    )
    .addOption(new Option("--as <kind>", "the kind of the files; detected by default").choices(FILE_KINDS))
    .option("--json", "print JSON")
    .action(async (paths: string[], flags: { as?: FileKind; json?: boolean }) => {
      const files: ValidationResult[] = [];
      for (const file of paths.length > 0 ? paths : findProjectConfigFiles()) {
        try {
          let warning: string | undefined;
          const holds = await validateFile(file, flags.as, (message) => {
            warning = message;
          });
          files.push({ file, valid: true, holds, warning });
        } catch (error) {
          const message = getErrorMessage(error);
          const name = getInputName(file);
          files.push({ file, valid: false, error: message.includes(name) ? message : `${name}: ${message}` });
        }
      }
      const valid = files.every((result) => result.valid);
      if (flags.json) printJson({ valid, files });
      for (const { file, holds: contentSummary, error, warning } of files) {
        if (error !== undefined) process.stderr.write(`error: ${stripControlCharacters(error)}\n`);
        else if (!flags.json) printLine(`${getInputName(file)}: valid ${contentSummary}`);
        if (warning !== undefined) process.stderr.write(`warning: ${warning}\n`);
      }
      if (!valid) process.exitCode = 1;
    });
}

function findProjectConfigFiles(): string[] {
  const root = findProjectRoot(".");
  const files = [POLICY_FILE, ...CONTRACT_FILES, SALACIA_CONFIG].map((name) => join(root, name)).filter(existsSync);
  if (files.length > 0) return files;
  throw new ConstraintGuardError("invalid_input", `${root} has no ${POLICY_FILE} and no contract; specify a file`);
}

async function validateFile(
  file: string,
  requestedKind: FileKind | undefined,
  onWarning: (message: string) => void,
): Promise<string> {
  const name = getInputName(file);
  const text = await readInput(file);
  const isJson = /\.json$/i.test(file) || (JSON_START.test(text) && !/^\W*[`~]{3} *constraints/im.test(text));
  if (requestedKind === "blocks" || (requestedKind === undefined && !isJson)) return validateBlocks(text);
  const value = parseJsonc(text, name, { uniqueKeys: true });
  if (requestedKind === undefined && resolve(file).endsWith(SALACIA_CONFIG)) {
    validateSalaciaConfig(value, name);
    return "salacia-guard config";
  }
  switch (requestedKind ?? detectFileKind(value, file)) {
    case "policy": {
      const policy = validateProjectPolicy(value, name);
      const overflow = (await import("../../hooks/pin-capacity.ts")).findPinOverflow(policy, HOOK_HARNESSES);
      if (overflow) onWarning(overflow);
      return `policy with ${formatCount(policy.constraints?.length ?? 0, "rule")}`;
    }
    case "contract":
      validateContract(value, name);
      return "contract";
    case "budget":
      assertNoErrors(validateBudget(value), file);
      return "budget";
    case "read-log":
      assertNoErrors(validateReadLog(value), file);
      return "read log";
    default:
      return `constraint set with ${formatCount(validateConstraintSet(value).length, "rule")}`;
  }
}

async function validateBlocks(text: string): Promise<string> {
  const { extractConstraints } = await import("../../constraints/extract.ts");
  const { length } = extractConstraints(text, { rules: "blocks", strict: true });
  if (length > 0) return `document with ${formatCount(length, "rule")} in blocks`;
  throw new ConstraintGuardError(
    "invalid_input",
    "the input is not JSON and contains no constraints block; use `cg extract` for natural-language rules",
  );
}

function detectFileKind(value: unknown, file: string): FileKind {
  const hasAnyKey = (object: unknown, keys: readonly string[]): boolean =>
    typeof object === "object" && object !== null && keys.some((key) => key in object);
  if (basename(file) === POLICY_FILE) return "policy";
  if (basename(file) === "contract.json") return "contract";
  if (Array.isArray(value))
    return hasAnyKey(value[0], ["path", "tokens"]) && !hasAnyKey(value[0], ["text"]) ? "read-log" : "set";
  if (hasAnyKey(value, ["taskId", ...PATH_LIST_KEYS])) return "contract";
  return hasAnyKey(value, BUDGET_CAP_NAMES) ? "budget" : "policy";
}
