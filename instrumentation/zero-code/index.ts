export { ConstraintGuardInstrumentation } from "./instrumentation.ts";
export type { ConstraintGuardInstrumentationConfig } from "./instrumentation-base.ts";
