import type { Budget } from "../reports.ts";
import { isJsonObject } from "../util/json-fields.ts";

/** The result of a validation. `valid` is true if `errors` is empty. */
export interface Validation {
  valid: boolean;
  errors: string[];
}

export const BUDGET_CAP_NAMES: readonly (keyof Budget)[] = ["max_tokens", "max_files", "max_tokens_per_file"];

const isNonNegativeNumber = (value: unknown): boolean => Number.isFinite(value) && (value as number) >= 0;
const createValidationResult = (errors: string[]): Validation => ({ valid: errors.length === 0, errors });

/**
 * Validates a `Budget` and returns all validation errors. It never throws.
 * @param value The value to validate, such as parsed JSON. Unknown keys are ignored.
 */
export function validateBudget(value: unknown): Validation {
  if (!isJsonObject(value)) return createValidationResult(["a budget must be an object"]);
  const invalidCaps = BUDGET_CAP_NAMES.filter((cap) => value[cap] !== undefined && !isNonNegativeNumber(value[cap]));
  return createValidationResult(invalidCaps.map((cap) => `${cap} must be a finite number of at least 0`));
}

/**
 * Validates an array of `Read` entries and returns all validation errors. It never throws.
 * @param value The value to validate, such as parsed JSON.
 */
export function validateReadLog(value: unknown): Validation {
  if (!Array.isArray(value)) return createValidationResult(["a read log must be an array of {path, tokens, used?}"]);
  const errors: string[] = [];
  for (const [index, read] of value.entries()) {
    const addError = (message: string): number => errors.push(`entry [${index}]: ${message}`);
    if (!isJsonObject(read)) {
      addError("must be an object");
      continue;
    }
    if (typeof read.path !== "string" || read.path === "") addError("path must be a non-empty string");
    if (!isNonNegativeNumber(read.tokens)) addError("tokens must be a finite number of at least 0");
    if (read.used !== undefined && typeof read.used !== "boolean") addError("used must be true or false");
  }
  return createValidationResult(errors);
}
