import type { JSX } from "preact";
import { formatInteger, truncateLine } from "../../util/format.ts";
import { type FindingKind, HARM_BY_KIND, type ReportFinding } from "../findings/finding.ts";
import type { RankedSession } from "../findings/ranking.ts";
import { formatUsd, getBaseName, getSessionTitle } from "../labels.ts";
import { type BadgeColor, InlineCodeText, Paragraph, ReportSection, StatusBadge } from "./components.tsx";
import { getSessionHref } from "./navigation.ts";
import { PaginatedList } from "./pagination.tsx";

export function FindingBadge({ kind, headline }: { kind: FindingKind; headline: string }): JSX.Element {
  const harmColor = HARM_BY_KIND[kind] >= HARM_BY_KIND.should_loss ? "red" : "amber";
  const color: BadgeColor = kind === "handled" ? "green" : kind === "cost" ? "blue" : harmColor;
  return <StatusBadge color={color}>{headline}</StatusBadge>;
}

interface FindingListProps {
  findings: ReportFinding[];
  initialCount: number;
  /** If set, each finding names its session. */
  sessions?: readonly RankedSession[];
}

export function FindingList({ findings, initialCount, sessions }: FindingListProps): JSX.Element {
  return (
    <ReportSection title="Findings" hint="By harm, then by dollars.">
      {findings.length === 0 ? (
        <Paragraph>Nothing was found that needs attention.</Paragraph>
      ) : (
        <PaginatedList name="findings" items={findings} initialCount={initialCount}>
          {(visibleFindings) => (
            <ol class="list">
              {visibleFindings.map((finding) => (
                <FindingItem
                  key={finding}
                  finding={finding}
                  session={sessions?.find(({ sessionIndex }) => sessionIndex === finding.sessionIndex)}
                />
              ))}
            </ol>
          )}
        </PaginatedList>
      )}
    </ReportSection>
  );
}

function FindingItem({ finding, session }: { finding: ReportFinding; session?: RankedSession }): JSX.Element {
  const { subject, usd, details, nextStep, sessionIndex, turn, sessionCount } = finding;
  const SubjectTag = subject?.style === "quote" ? "q" : "code";
  const linkText = [turn && `Turn ${turn}`, session && `“${truncateLine(getSessionTitle(session), 40)}”`]
    .filter(Boolean)
    .join(" of ");
  return (
    <li class="finding" tabIndex={-1} data-item>
      <div>
        {usd !== undefined && <strong>{formatUsd(usd)} </strong>}
        <FindingBadge {...finding} /> {subject && <SubjectTag>{truncateLine(subject.text, 300)}</SubjectTag>}
        {details.map((detail) => (
          <p key={detail} class="hint">
            {detail}
          </p>
        ))}
        {linkText && (
          <p class="hint">
            See it: <a href={getSessionHref(sessionIndex, turn)}>{linkText}</a>
            {session?.project && ` in ${getBaseName(session.project)}`}
            {sessionCount > 1 && `, the worst of ${formatInteger(sessionCount)} sessions`}
          </p>
        )}
      </div>
      <p class="next-step">
        <b>Next:</b> <InlineCodeText text={nextStep} />
      </p>
    </li>
  );
}
