import type { Validator } from "./validate.ts";

// The build generates validators.js by compiling the JSON schemas in schemas/.
export const policy: Validator;
export const contract: Validator;
