import type { ComponentChildren, JSX } from "preact";
import { getSessionHref } from "./navigation.ts";
import { createNumericColumn, type TableColumn } from "./table.tsx";

interface ReportSectionProps {
  title: string;
  hint?: string;
  /** A control that is shown beside the title. */
  control?: JSX.Element;
  children: ComponentChildren;
}

export function ReportSection({ title, hint, control, children }: ReportSectionProps): JSX.Element {
  return (
    <section aria-label={title}>
      <div class="section-header">
        <h2>{title}</h2>
        <p class="hint">{hint && <InlineCodeText text={hint} />}</p>
        {control}
      </div>
      {children}
    </section>
  );
}

export function Paragraph({ children }: { children: string }): JSX.Element {
  return (
    <p class="prose">
      <InlineCodeText text={children} />
    </p>
  );
}

/** Renders `text` with each backtick-delimited segment in a `<code>` element. It is not meant for transcript text. */
export function InlineCodeText({ text }: { text: string }): JSX.Element {
  return <>{text.split("`").map((part, index) => (index % 2 === 1 ? <code key={part}>{part}</code> : part))}</>;
}

export type BadgeColor = "green" | "blue" | "amber" | "red" | "gray";

export function StatusBadge({ color, children }: { color: BadgeColor; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${color}`}>{children}</span>;
}

/** Returns a sortable column of links to turns of the session `sessionIndex`. */
export const createTurnColumn = <Row extends { turn: number }>(sessionIndex: number): TableColumn<Row> => ({
  ...createNumericColumn<Row>("Turn", ({ turn }) => turn),
  renderCell: ({ turn }) => (
    <a href={getSessionHref(sessionIndex, turn)} aria-label={`Turn ${turn}`}>
      {turn}
    </a>
  ),
});

const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const formatLocalTime = (isoTime: string | undefined): string =>
  isoTime ? timeFormat.format(new Date(isoTime)) : "";
