import type { ReadableSpan } from "@opentelemetry/sdk-trace";

const ATTRIBUTES_BY_SPAN_NAME: Record<string, string[]> = {
  "constraintguard.compaction": ["conformance.score", "pin.count", "pin.tokens"],
  "constraintguard.constraint.dropped": ["constraint.verdict", "constraint.repinned"],
  "constraintguard.constraint.violation": ["constraint.verdict", "constraint.decision"],
  "constraintguard.budget.waste": ["waste.kind", "waste.path", "waste.tokens"],
  "constraintguard.scope.drift": ["scope.path", "scope.zone", "scope.decision"],
  invoke_agent: ["budget.unused_tokens", "scope.drift_score"],
};

/** Formats the descendants of `parent` as the lines of a tree. Siblings keep their order in `spans`. */
export function formatSpanTree(spans: readonly ReadableSpan[], parent?: ReadableSpan, indent = ""): string[] {
  const children = spans.filter((span) => span.parentSpanContext?.spanId === parent?.spanContext().spanId);
  return children.flatMap((span, index) => {
    const isLastChild = index === children.length - 1;
    const [branchPrefix, childIndent] = !parent ? ["", ""] : isLastChild ? ["└─ ", "   "] : ["├─ ", "│  "];
    const attributeLabels = (ATTRIBUTES_BY_SPAN_NAME[span.name.split(" ")[0] ?? ""] ?? []).map(
      (key) => `${key.replace(/^(?!pin)\w+\./, "")}=${span.attributes[`constraintguard.${key}`]}`,
    );
    const links = span.links.length > 0 ? ["(links to the compaction)"] : [];
    const separatorLines = !parent && index > 0 ? [""] : [];
    return [
      ...separatorLines,
      `${indent}${branchPrefix}${[span.name, ...attributeLabels, ...links].join("  ")}`,
      ...formatSpanTree(spans, span, indent + childIndent),
    ];
  });
}
