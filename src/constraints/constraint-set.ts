import { ConstraintGuardError } from "../errors.ts";
import type { Constraint } from "../events.ts";

function throwInvalidSetError(reason: string): never {
  throw new ConstraintGuardError("invalid_input", `invalid constraint set: ${reason}`);
}

/**
 * Validates a constraint set and returns it unchanged.
 * @param value An array of `{ id, text, severity }` objects with unique ids. Additional keys are allowed.
 * @throws ConstraintGuardError with code `invalid_input` for the first validation error.
 */
export function validateConstraintSet(value: unknown): Constraint[] {
  if (!Array.isArray(value)) throwInvalidSetError('the value must be an array of {"id", "text", "severity"}');
  const indexById = new Map<string, number>();
  for (const [index, entry] of (value as unknown[]).entries()) {
    if (typeof entry !== "object" || entry === null || Array.isArray(entry))
      throwInvalidSetError(`[${index}] must be an object`);
    const { id, text, severity } = entry as Record<string, unknown>;
    if (typeof id !== "string" || id === "") throwInvalidSetError(`[${index}].id must be a non-empty string`);
    if (typeof text !== "string") throwInvalidSetError(`[${index}].text must be a string`);
    if (severity !== "must" && severity !== "should")
      throwInvalidSetError(`[${index}].severity must be "must" or "should"`);
    if (indexById.has(id))
      throwInvalidSetError(`[${index}].id is a duplicate of [${indexById.get(id)}].id; ids must be unique`);
    indexById.set(id, index);
  }
  return value as Constraint[];
}
