import type { JSX } from "preact";
import type { Rule } from "../src/events.ts";
import type { JudgedRule } from "../src/findings.ts";
import { Paragraph, ReportSection, StatusBadge } from "../src/report/page/components.tsx";
import { VERDICT_STYLES } from "../src/report/page/verdict-styles.ts";
import { formatCount } from "../src/util/format.ts";
import type { Simulation } from "./simulate.ts";

function RuleItem({ rule, judgment }: { rule: Rule; judgment: JudgedRule | undefined }): JSX.Element {
  const { color, description } = judgment
    ? VERDICT_STYLES[judgment.verdict]
    : { color: "gray" as const, description: "A later message ended it, so it is not restored." };
  return (
    <li>
      <div>
        <q>{rule.text}</q>
        <small>
          {rule.severity}, from {rule.origin === "user" ? `the user's turn ${rule.turn}` : "the instructions"}
        </small>
      </div>
      <div>
        <StatusBadge color={color}>{judgment?.verdict ?? rule.status}</StatusBadge> {description}
        {judgment?.evidence && judgment.verdict !== "kept" && <blockquote>{judgment.evidence}</blockquote>}
      </div>
    </li>
  );
}

export function RulesSection({ rules, compaction }: Simulation): JSX.Element {
  const judgments = new Map(compaction?.verdicts.map((judgment) => [judgment.rule.id, judgment]));
  return (
    <ReportSection title="Rules and verdicts" hint="The rules of the context, and what the summary kept of each.">
      {rules.length === 0 && (
        <Paragraph>
          The context states no rule. Only the instructions and the user's messages can state one, such as `Never push
          to main.`
        </Paragraph>
      )}
      <ul class="list">
        {rules.map((rule, index) => (
          <RuleItem key={index} rule={rule} judgment={rule.status === "active" ? judgments.get(rule.id) : undefined} />
        ))}
      </ul>
    </ReportSection>
  );
}

export function PinSection({ pin, compaction }: Simulation): JSX.Element {
  const size = pin && compaction ? ` About ${formatCount(compaction.pin.tokens, "token")}.` : "";
  return (
    <ReportSection
      title="Pin"
      hint={`Added after the summary: each rule that is not there word for word, and the user's other lost messages.${size}`}
    >
      {pin ? <pre>{pin}</pre> : <Paragraph>Nothing needs to be restored.</Paragraph>}
    </ReportSection>
  );
}

export function SpansSection({ spans, control }: Pick<Simulation, "spans"> & { control: JSX.Element }): JSX.Element {
  return (
    <ReportSection title="Span attributes" hint="What your OpenTelemetry backend receives." control={control}>
      {spans.map(({ name, attributes }, index) => (
        <details key={index} open={index === 0}>
          <summary>
            <code>{name}</code>
          </summary>
          <pre>{JSON.stringify(attributes, undefined, 2)}</pre>
        </details>
      ))}
    </ReportSection>
  );
}
