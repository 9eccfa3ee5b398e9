import type { Violation } from "../constraints/checks/compile.ts";
import type { PredicateEvaluator } from "../constraints/checks/matchers.ts";
import type { Action, Decision, Rule, ToolCall } from "../events.ts";
import type { Scope, ScopeDecision } from "../scope/scope.ts";
import { getCallAnalysis } from "../tool-calls/call-analysis.ts";
import type { CallAccess } from "../tool-calls/call-purpose.ts";
import type { Workspace } from "../tool-calls/workspace.ts";
import type { RuleChecker } from "./rule-checker.ts";

/**
 * The analysis of a tool call and the resulting decision. It is JSON-serializable, so a journal can be replayed without
 * file system access. The property names are part of the stored format.
 */
export interface Assessment extends CallAccess {
  decision: Decision;
  /** The denial reason or reminder for the model. */
  message?: string;
  /** The rules that the call violates. */
  broken: { id: string; action: Action; detail: string }[];
  /** The scope decision for each path that the call writes to. */
  rulings: ScopeDecision[];
}

export interface AssessmentContext {
  workspace: Workspace;
  ruleChecker: RuleChecker;
  scope?: Scope;
  /** Returns true if the user has approved a write to `path`, outside the boundary, for the current task. */
  isApprovedPath: (scope: Scope, path: string) => boolean;
  /** If false, every action is downgraded to `record`. */
  canBlock: boolean;
  /** If false, an `ask` that the policy states becomes `deny`, and a default `ask` becomes `record`. */
  canAsk: boolean;
  approvalHint?: string;
  evaluatePredicate?: PredicateEvaluator;
}

const DECISION_PRIORITY: Record<Decision, number> = { allow: 0, record: 1, ask: 2, deny: 3 };
const MAX_LISTED_REASON_COUNT = 5;
const NO_APPROVER_NOTICE = "This call needs approval, and no user can be asked in this session.";
const DEFAULT_APPROVAL_HINT = "To allow it, the user can run it in their own terminal.";
const POLICY_HINT = 'If the policy states this "ask", they can also change it to "record".';

export function assessCall(call: ToolCall, context: AssessmentContext): Assessment {
  const { effects, access } = getCallAnalysis(call, context.workspace);
  const violations = context.ruleChecker.findViolations(call, effects, context.evaluatePredicate);
  const scopeDecisions = context.scope?.evaluateEffects(effects) ?? [];
  const { decision, message, broken, rulings }: Omit<Assessment, keyof CallAccess> =
    violations.length === 0 && scopeDecisions.length === 0
      ? { decision: "allow", message: undefined, broken: [], rulings: scopeDecisions }
      : resolveActions(violations, scopeDecisions, context);
  // The properties are listed explicitly because object spread is several times slower.
  return {
    decision,
    message,
    opaque: access.opaque,
    reads: access.reads,
    writes: access.writes,
    runsCommands: access.runsCommands,
    writtenPaths: access.writtenPaths,
    directories: access.directories,
    startsBackgroundJob: access.startsBackgroundJob,
    purpose: access.purpose,
    selection: access.selection,
    broken,
    rulings,
  };
}

/** Downgrades each requested action to one that the integration can take, and combines them into one decision. */
function resolveActions(
  violations: readonly Violation[],
  scopeDecisions: readonly ScopeDecision[],
  { scope, isApprovedPath, canBlock, canAsk, approvalHint = DEFAULT_APPROVAL_HINT }: AssessmentContext,
): Omit<Assessment, keyof CallAccess> {
  const requiredActions: { action: Action; reason: string }[] = [];
  let lacksApprover = false;
  const requireAction = (requestedAction: Action, isExplicit: boolean, reason: string): Action => {
    let action = canBlock ? requestedAction : "record";
    if (action === "ask" && !canAsk) {
      action = isExplicit ? "deny" : "record";
      lacksApprover ||= isExplicit;
    }
    requiredActions.push({ action, reason });
    return action;
  };
  // No check asks by default, so the `ask` of a violation is always stated in the policy.
  const broken = violations.map(({ rule, action, detail }) => ({
    id: rule.id,
    action: requireAction(action, true, describeViolation(rule, detail)),
    detail,
  }));
  const rulings = scopeDecisions.map((scopeDecision) => {
    const { path, zone, decision, reason = `${path} is ${zone}.` } = scopeDecision;
    if (decision === "allow") return scopeDecision;
    if (decision === "ask" && zone === "outside" && scope && isApprovedPath(scope, path))
      return { ...scopeDecision, decision: "record" as const };
    // An `ask` in any other zone is for a command that weakens the guard, which must never run unapproved.
    const isExplicit = zone !== "outside" || scope?.hasExplicitAsk === true;
    return { ...scopeDecision, decision: requireAction(decision, isExplicit, reason) };
  });

  let decision: Decision = "allow";
  for (const { action } of requiredActions)
    if (DECISION_PRIORITY[action] > DECISION_PRIORITY[decision]) decision = action;
  const reasons = requiredActions.filter(({ action }) => action === decision).map(({ reason }) => reason);
  const message = decision === "allow" ? undefined : formatDecisionMessage(decision, [...new Set(reasons)]);
  return {
    decision,
    message: lacksApprover ? `${message}\n${NO_APPROVER_NOTICE} ${approvalHint} ${POLICY_HINT}` : message,
    broken,
    rulings,
  };
}

function describeViolation({ text, origin, source }: Rule, detail: string): string {
  const sourceNames = {
    policy: "the policy",
    system: "the system prompt",
    file: source ?? "a rule file",
    user: "the user",
  };
  return `${detail} goes against a rule from ${sourceNames[origin]}: ${JSON.stringify(text)}`;
}

function formatDecisionMessage(action: Action, reasons: string[]): string {
  const prefix = { deny: "blocked this call", ask: "asks for approval", record: "reminder" }[action];
  const overflowLines =
    reasons.length > MAX_LISTED_REASON_COUNT ? [`And ${reasons.length - MAX_LISTED_REASON_COUNT} more.`] : [];
  return `ConstraintGuard ${prefix}: ${[...reasons.slice(0, MAX_LISTED_REASON_COUNT), ...overflowLines].join("\n")}`;
}
