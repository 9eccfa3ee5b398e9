import type { Severity } from "../../events.ts";
import type { Candidate } from "./candidates.ts";

/** The classification result for one sentence or clause. */
export interface ClauseAnalysis {
  candidate: Candidate;
  text: string;
  line: number;
  confidence: number;
  /** Why the grammar accepted or rejected a clause of a message. */
  reason?: string;
  /** The rule that starts at this candidate, if any. */
  rule?: { text: string; severity: Severity };
  /** True if the text was merged into a rule that starts at another candidate. */
  isMerged?: boolean;
  /** In a document, true if the text of a rule was built from this sentence, or could have been. */
  isRuleInput?: boolean;
}
