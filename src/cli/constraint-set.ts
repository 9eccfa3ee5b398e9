import { validateConstraintSet } from "../constraints/constraint-set.ts";
import { ConstraintGuardError, getErrorMessage } from "../errors.ts";
import type { Constraint } from "../events.ts";
import { parseJsonc } from "../system/json.ts";
import { getInputName } from "./input.ts";

/** Parses `text` as a JSON constraint set in the output format of `cg extract`. Error messages include `file`. */
export function parseConstraintSet(text: string, file: string): Constraint[] {
  const value = parseJsonc(text, getInputName(file));
  try {
    return validateConstraintSet(value);
  } catch (cause) {
    throw new ConstraintGuardError("invalid_input", `${getInputName(file)}: ${getErrorMessage(cause)}`, { cause });
  }
}
