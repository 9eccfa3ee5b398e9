import { CONVENTIONS_VERSION, GEN_AI_METRICS } from "../../src/telemetry/conventions.ts";
import { ATTRIBUTES, METRICS, type MetricName, REPORT_SPANS, SPANS } from "../../src/telemetry/names.ts";
import { toPrometheusMetric } from "./queries.ts";

type AttributeName = keyof typeof ATTRIBUTES;

const SETTING_NOTES = { content: "Needs `content`.", ruleText: "Needs `ruleText`." };
/** The GenAI attributes whose values are specific to ConstraintGuard. The conventions define the others. */
const DESCRIBED_GEN_AI_ATTRIBUTES = /^(gen_ai\.(conversation|evaluation|token)\.|error\.type)/;

const formatCodeList = (names: readonly string[]): string => names.map((name) => `\`${name}\``).join(", ");
const stripNamespace = (name: string): string => name.replace(/^constraintguard\./, "");
const formatListItem = (name: string, details: string, description: string): string =>
  `- \`${name}\`${details && ` (${details})`}: ${description}`;

function formatTable(head: string[], rows: string[][]): string {
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function formatAttributeList(names: AttributeName[]): string {
  const items = names.map((name) => {
    const [type, description, setting] = ATTRIBUTES[name];
    return formatListItem(name, type, setting ? `${description} ${SETTING_NOTES[setting]}` : description);
  });
  return items.join("\n");
}

const SPAN_ROWS: Record<keyof typeof SPANS, [subject: string, meaning: string, attributes: string[]]> = {
  turn: [" {agent}", "One turn, and the root of its trace.", ["turn", "constraints.*", "budget.*", "scope.*"]],
  chat: [" {model}", "One model call.", ["cost.*"]],
  tool: [" {tool}", "One tool call. An error when it failed.", ["tool.*"]],
  compaction: ["", "The context was replaced.", ["compaction.*", "conformance.*", "pin.*", "history.*"]],
  dropped: ["", "A rule was weakened or dropped. A child of its compaction.", ["constraint.*", "compaction.index"]],
  violation: [
    "",
    "A tool call broke a rule. An error unless it was blocked. Links to the compaction that lost the rule.",
    ["constraint.*", "compaction.index"],
  ],
  waste: ["", "A wasted tool result.", ["waste.*"]],
  cache_miss: ["", "A model call paid again for a cached prefix.", ["cache.*"]],
  drift: ["", "A write outside the scope. An error when a protected file changed.", ["scope.*"]],
};

export function buildReference(): string {
  const spans = Object.entries(SPAN_ROWS).map(([type, [subject, meaning, attributes]]) => [
    formatCodeList([SPANS[type as keyof typeof SPANS] + subject]),
    meaning,
    formatCodeList(attributes),
  ]);
  const reportSpan = [
    formatCodeList(Object.values(REPORT_SPANS)),
    "Sent by the `cg otel` command of that name, with `--export`.",
    formatCodeList(Object.keys(REPORT_SPANS).map((command) => `${command}.*`)),
  ];
  const metrics = Object.entries(METRICS).map(([name, [, description, labels]]) => {
    const labelNote = labels.length > 0 ? ` By ${formatCodeList(labels.map(stripNamespace))}.` : "";
    return formatListItem(name, formatCodeList([toPrometheusMetric(name as MetricName)]), description + labelNote);
  });
  const genAiMetrics = Object.groupBy(Object.entries(GEN_AI_METRICS), ([, [, , boundaries]]) =>
    boundaries ? "histograms" : "counters",
  );
  const { histograms = [], counters = [] } = genAiMetrics;
  const attributeNames = Object.groupBy(Object.keys(ATTRIBUTES) as AttributeName[], (name) => {
    if (name.startsWith("constraintguard.")) return "custom";
    if (DESCRIBED_GEN_AI_ATTRIBUTES.test(name)) return "described";
    return ATTRIBUTES[name][2] ? "content" : "standard";
  });
  const { custom = [], described = [], content = [], standard = [] } = attributeNames;
  return `# Spans, attributes and metrics

<!-- Generated from src/telemetry/names.ts by \`npm run generate\`. -->

This page lists every name that ConstraintGuard emits. [Telemetry](telemetry.md) says how to send them.

## Spans

${formatTable(["Span", "Meaning", "Attributes under `constraintguard.`"], [...spans, reportSpan])}

Every span of a session has \`constraintguard.harness\`. The rules, budget and drift on \`invoke_agent\` are those of the
conversation so far, so do not add them up across turns.

## Attributes

Some attributes need the [setting](privacy.md#what-is-sent) \`content\` or \`ruleText\`. A value is cut at 2,000 bytes and a
list at 64 items. Without \`content\`, a path outside the project reads \`[outside the project]\`. In Tempo, filter on counts
and not on ratios, because a ratio of exactly 0 or 1 is sent as an integer.

${formatAttributeList(custom)}

## Metrics

All are counters, with the Prometheus name in parentheses. Each also has the label \`constraintguard.harness\`, and other
labels are listed without that prefix. Prometheus writes the dots of a label as underscores.

${metrics.join("\n")}

## GenAI attributes and metrics

These have their meaning in release ${CONVENTIONS_VERSION} of the [GenAI conventions](telemetry.md#genai-conventions):
${formatCodeList(standard)}.

These need \`content\`: ${formatCodeList(content)}.

These have values that are specific to ConstraintGuard:

${formatAttributeList(described)}

The histograms are ${formatCodeList(histograms.map(([name]) => name))}.

The counters are ${formatCodeList(counters.map(([name]) => name))}.
`;
}
