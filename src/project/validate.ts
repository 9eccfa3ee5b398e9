import { ConstraintGuardError } from "../errors.ts";

interface SchemaError {
  instancePath: string;
  keyword: string;
  message?: string;
  params: Record<string, unknown>;
}

export interface Validator {
  (value: unknown): boolean;
  errors?: SchemaError[] | null;
}

const MAX_REPORTED_ERROR_COUNT = 5;
const TYPE_DESCRIPTIONS: Record<string, string> = {
  array: "a list in square brackets",
  object: "an object in braces",
  string: "a string in double quotes",
  number: "a number without quotes",
  integer: "an integer without quotes",
  boolean: "true or false",
};

export function assertMatchesSchema(validator: Validator, value: unknown, sourceName: string): void {
  if (validator(value)) return;
  const messages = (validator.errors ?? []).filter(({ keyword }) => keyword !== "if").map(formatSchemaError);
  throw new ConstraintGuardError(
    "invalid_config",
    `${sourceName}: ${messages.slice(0, MAX_REPORTED_ERROR_COUNT).join("; ")}`,
  );
}

function formatSchemaError({ instancePath, keyword, message, params }: SchemaError): string {
  const propertyPath =
    instancePath
      .slice(1)
      .replace(/\/(\d+)/g, "[$1]")
      .replaceAll("/", ".") || "the top level";
  if (keyword === "additionalProperties") {
    return `${propertyPath} has the unknown key "${params.additionalProperty}"; correct or remove it`;
  }
  if (keyword === "type")
    return `${propertyPath} must be ${String(params.type)
      .split(",")
      .map((type) => TYPE_DESCRIPTIONS[type] ?? type)
      .join(" or ")}`;
  if (keyword === "required") return `${propertyPath} needs the key "${params.missingProperty}"`;
  if (keyword === "enum") return `${propertyPath} must be one of ${(params.allowedValues as string[]).join(", ")}`;
  if (keyword === "const")
    return `${propertyPath} must be ${params.allowedValue}; a newer file needs a newer constraintguard`;
  if (keyword === "pattern")
    return `${propertyPath} must not be blank${params.pattern === "\\S" ? "" : ", or contain ] or a line break"}`;
  return `${propertyPath} ${message}`;
}
