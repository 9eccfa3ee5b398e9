import type { ComponentChildren, JSX } from "preact";
import { formatInteger } from "../../util/format.ts";
import { PaginatedList } from "./pagination.tsx";
import { useViewState } from "./view-state.ts";

export interface TableColumn<Row> {
  title: string;
  renderCell: (row: Row) => ComponentChildren;
  /** If set, the column can be sorted. Rows whose value is undefined are last in both directions. */
  getSortValue?: (row: Row) => number | undefined;
  layout?: "number" | "wide";
}

/** Returns a sortable column that shows a dash for an undefined value. */
export const createNumericColumn = <Row,>(
  title: string,
  getValue: (row: Row) => number | undefined,
  formatValue: (value: number, row: Row) => string = formatInteger,
): TableColumn<Row> => ({
  title,
  layout: "number",
  getSortValue: getValue,
  renderCell: (row) => {
    const value = getValue(row);
    return <span class={value ? undefined : "zero"}>{value === undefined ? "–" : formatValue(value, row)}</span>;
  },
});

interface SortOrder {
  title?: string;
  direction?: "descending" | "ascending";
}

/** Cycles the column `title` through descending order, ascending order and the table's initial order. */
function getNextSortOrder(order: SortOrder, title: string): SortOrder {
  if (order.title !== title) return { title, direction: "descending" };
  return order.direction === "descending" ? { title, direction: "ascending" } : {};
}

function sortRows<Row>(rows: readonly Row[], columns: TableColumn<Row>[], order: SortOrder): readonly Row[] {
  const getValue = columns.find(({ title }) => title === order.title)?.getSortValue;
  if (!getValue) return rows;
  const sign = order.direction === "ascending" ? 1 : -1;
  return rows.toSorted((a, b) => {
    const [first, second] = [getValue(a), getValue(b)];
    if (first === undefined || second === undefined) return Number(first === undefined) - Number(second === undefined);
    return sign * (first - second);
  });
}

interface SortableTableProps<Row> {
  /** The accessible name, which also identifies the table in the view state. */
  label: string;
  rows: readonly Row[];
  columns: TableColumn<Row>[];
  initialRowCount?: number;
}

export function SortableTable<Row>({
  label,
  rows,
  columns,
  initialRowCount = 10,
}: SortableTableProps<Row>): JSX.Element {
  const [order, setOrder] = useViewState<SortOrder>(`${label}:order`, {});
  return (
    <PaginatedList name={label} items={sortRows(rows, columns, order)} initialCount={initialRowCount}>
      {(visibleRows) => (
        <table aria-label={label}>
          <thead>
            <tr>
              {columns.map(({ title, layout, getSortValue }) => (
                <th
                  key={title}
                  scope="col"
                  class={layout}
                  aria-sort={order.title === title ? order.direction : undefined}
                >
                  {getSortValue && rows.length > 1 ? (
                    <button type="button" onClick={() => setOrder(getNextSortOrder(order, title))}>
                      {title}
                    </button>
                  ) : (
                    title
                  )}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {visibleRows.map((row) => (
              <tr key={row} tabIndex={-1} data-item>
                {columns.map(({ title, layout, renderCell }) => (
                  <td key={title} class={layout} data-label={title}>
                    {renderCell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </PaginatedList>
  );
}
