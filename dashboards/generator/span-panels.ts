/** The panels that query Tempo. Unlike the metrics, spans include imported sessions and identify rules and files. */
import { buildTraceStatPanel, USD } from "./panels.ts";
import { buildSpanTotalQuery, type SpanSelector } from "./queries.ts";
import { buildRankingPanel, buildSpanTablePanel, type Column } from "./tables.ts";

const rule: Column = { header: "Rule", attribute: "constraintguard.constraint.id" };
const ruleText: Column = { header: "Text", attribute: "constraintguard.constraint.text" };
const agent: Column = { header: "Agent", attribute: "gen_ai.agent.name" };
const harness: Column = { header: "Harness", attribute: "constraintguard.harness" };
const service: Column = { header: "Service", attribute: "service.name" };
const session: Column = { header: "Session", attribute: "gen_ai.conversation.id" };
const model: Column = { header: "Model", attribute: "gen_ai.request.model" };
const callBlocked: Column = { header: "Blocked", attribute: "constraintguard.constraint.blocked" };
const verdict: Column = {
  header: "The rule was",
  attribute: "constraintguard.constraint.verdict",
  labels: {
    dropped: { text: "lost: dropped", color: "red" },
    weakened: { text: "lost: weakened", color: "red" },
    kept: { text: "in context" },
    reworded: { text: "in context, reworded" },
    unseen: { text: "never given", color: "orange" },
    unknown: { text: "unknown" },
  },
};
const cacheMissCause: Column = {
  header: "Cause",
  attribute: "constraintguard.cache.cause",
  labels: {
    expired: { text: "cache expired" },
    model_changed: { text: "model changed" },
    system_changed: { text: "system prompt changed" },
    tools_changed: { text: "tools changed" },
    history_changed: { text: "earlier message changed" },
  },
};
const wasteSource: Column[] = [
  { header: "Tool", attribute: "gen_ai.tool.name" },
  { header: "File", attribute: "constraintguard.waste.path" },
  { header: "Kind", attribute: "constraintguard.waste.kind" },
];
const write: Column[] = [
  { header: "File", attribute: "constraintguard.scope.path" },
  {
    header: "Zone",
    attribute: "constraintguard.scope.zone",
    labels: { protected: { text: "protected", color: "red" } },
  },
  { header: "Blocked", attribute: "constraintguard.scope.blocked" },
];

const losses: SpanSelector = { finding: "dropped" };
const violations: SpanSelector = { finding: "violation" };
const waste: SpanSelector = { finding: "waste", where: { "constraintguard.waste.proven": true } };
const cacheMisses: SpanSelector = { finding: "cache_miss" };
const drift: SpanSelector = { finding: "drift" };

const RULE_HINT = "`cg rules HASH` resolves a hash. The text appears after `cg config set ruleText true`.";
const LINK_HINT = "The first column links to the trace of the turn.";
const PRICE_HINT = "At list prices, unless the policy overrides them. Unpriced models are omitted.";

export const totalPanels = [
  buildTraceStatPanel(
    { title: "Rules lost", description: "Rules that a compaction weakened or dropped, restored or not." },
    buildSpanTotalQuery(losses),
  ),
  buildTraceStatPanel(
    { title: "Violations", description: "Tool calls that broke a rule, or tried to.", color: "red" },
    buildSpanTotalQuery(violations),
  ),
  buildTraceStatPanel(
    { title: "Violations of a lost rule", description: "The rule was out of the context at the time.", color: "red" },
    buildSpanTotalQuery({ ...violations, matching: { "constraintguard.constraint.verdict": "dropped|weakened" } }),
  ),
  buildTraceStatPanel(
    { title: "Model cost", description: `All model calls. ${PRICE_HINT}`, color: "text", unit: USD },
    buildSpanTotalQuery({}, { sum: "constraintguard.cost.usd" }),
  ),
  buildTraceStatPanel(
    { title: "Cache miss cost", description: `The cost over that of cache hits. ${PRICE_HINT}`, unit: USD },
    buildSpanTotalQuery(cacheMisses, { sum: "constraintguard.cache.cost_usd" }),
  ),
  buildTraceStatPanel(
    { title: "Waste cost", description: `Results read again while still in context. ${PRICE_HINT}`, unit: USD },
    buildSpanTotalQuery(waste, { sum: "constraintguard.waste.cost_usd" }),
  ),
];

export const rulePanels = [
  buildRankingPanel(
    { title: "Rules lost most", description: `Move these into a rule file or the policy. ${RULE_HINT}` },
    losses,
    [rule, ruleText, agent, harness, service],
    { header: "Losses" },
  ),
  buildRankingPanel(
    { title: "Rules broken most", description: `Give these a check that asks or denies. ${RULE_HINT}`, color: "red" },
    violations,
    [rule, ruleText, agent, harness, service],
    { header: "Violations" },
  ),
];

export const causePanels = [
  buildRankingPanel(
    {
      title: "Violations, by the state of the rule",
      description:
        "Lost: a compaction had removed the rule, so restore it. In context: the agent had it, so add a check that denies. Never given: add it to that agent's prompt.",
      color: "red",
    },
    violations,
    [rule, verdict, callBlocked],
    { header: "Violations" },
  ),
  buildSpanTablePanel(
    { title: "Recent violations", description: `${LINK_HINT} There, the violation links to the compaction.` },
    violations,
    [
      rule,
      verdict,
      { header: "Lost in compaction", attribute: "constraintguard.compaction.index" },
      callBlocked,
      session,
    ],
  ),
];

export const costPanels = [
  buildRankingPanel(
    { title: "Cache misses, by cause", description: `Keep the prefix stable, or cache for longer. ${PRICE_HINT}` },
    cacheMisses,
    [cacheMissCause, model],
    { header: "Cost", sum: "constraintguard.cache.cost_usd", unit: USD },
  ),
  buildRankingPanel(
    {
      title: "Waste, by source",
      description: `Split these files, or tell the agent not to reread them. ${PRICE_HINT}`,
    },
    waste,
    wasteSource,
    { header: "Cost", sum: "constraintguard.waste.cost_usd", unit: USD },
  ),
  buildRankingPanel({ title: "Cost, by model", description: PRICE_HINT, color: "blue" }, {}, [model, agent, harness], {
    header: "Cost",
    sum: "constraintguard.cost.usd",
    unit: USD,
  }),
  buildRankingPanel(
    { title: "Unpriced calls, by model", description: "No cost includes these calls. Add `prices` to the policy." },
    { having: ["constraintguard.cost.unpriced_models"] },
    [model],
    { header: "Calls" },
  ),
];

export const driftPanels = [
  buildRankingPanel(
    {
      title: "Tasks that drift most",
      description: "Drift points of writes outside the scope. The task's name is exported only with content on.",
    },
    drift,
    [{ header: "Task", attribute: "constraintguard.scope.task" }, session, agent, harness, service],
    { header: "Points", sum: "constraintguard.scope.points" },
  ),
  buildRankingPanel(
    { title: "Files written out of scope most", description: "Protect these, or widen the scope." },
    drift,
    write,
    { header: "Writes" },
  ),
];

export const recentFindingPanels = [
  buildSpanTablePanel({ title: "Recent lost rules", description: `${LINK_HINT} ${RULE_HINT}` }, losses, [
    rule,
    ruleText,
    verdict,
    { header: "Restored", attribute: "constraintguard.constraint.repinned" },
    session,
  ]),
  buildSpanTablePanel({ title: "Recent writes outside the scope", description: LINK_HINT }, drift, [...write, session]),
  buildSpanTablePanel({ title: "Recent cache misses", description: LINK_HINT }, cacheMisses, [
    cacheMissCause,
    { header: "Cost", attribute: "constraintguard.cache.cost_usd", unit: USD },
    { header: "Tokens", attribute: "constraintguard.cache.missed_tokens", unit: "short" },
    model,
    session,
  ]),
  buildSpanTablePanel({ title: "Recent waste", description: LINK_HINT }, waste, [
    ...wasteSource,
    { header: "Cost", attribute: "constraintguard.waste.cost_usd", unit: USD },
    { header: "Tokens", attribute: "constraintguard.waste.tokens", unit: "short" },
    session,
  ]),
];
