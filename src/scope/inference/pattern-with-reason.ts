/** A path pattern and the explanation that is stored for it in `Contract.reasons`. */
export interface PatternWithReason {
  pattern: string;
  reason: string;
}
