export { budgetReport, type Read } from "./budget/report.ts";
export { type Validation, validateBudget, validateReadLog } from "./budget/validate.ts";
export type { BlockOptions } from "./constraints/block-parser.ts";
export {
  type ConformanceOptions,
  type ConformanceResult,
  type MatchMode,
  scoreConformance,
} from "./constraints/conformance.ts";
export { validateConstraintSet } from "./constraints/constraint-set.ts";
export {
  type ExtractOptions,
  extractConstraints,
  type FindOptions,
  type FoundRule,
  findRules,
  type RuleMode,
} from "./constraints/extract.ts";
export { type PinConstraintsOptions, pinConstraints } from "./constraints/pin-block.ts";
export type { SessionCounts, SessionReport } from "./engine/session-types.ts";
export { ConstraintGuardError } from "./errors.ts";
export type * from "./events.ts";
export type * from "./findings.ts";
export * from "./guard/index.ts";
export type { TranscriptHarness } from "./harnesses/registry.ts";
export { HARNESSES, type Harness } from "./harnesses/registry.ts";
export type { Policy, PolicyRule } from "./project/policy.ts";
export type * from "./reports.ts";
export type { Contract } from "./scope/contract.ts";
export {
  type BudgetAttributes,
  budgetToSpanAttributes,
  type ConformanceAttributes,
  conformanceToSpanAttributes,
  constraintsToSpanAttributes,
  type ScopeAttributes,
  scopeToSpanAttributes,
} from "./telemetry/attributes.ts";
export type { AttributesWithPrefix, SpanAttributes } from "./telemetry/names.ts";
export { estimateTokens } from "./tokens.ts";
export { type AdaptOptions, adaptHarness, extractFromHarness } from "./transcripts/adapt.ts";
export type { EventCallback } from "./transcripts/timeline.ts";
export { openTranscript, type Transcript, type TranscriptOptions } from "./transcripts/transcript.ts";
export type { TranscriptHeader } from "./transcripts/transcript-format.ts";
export { VERSION } from "./version.ts";
