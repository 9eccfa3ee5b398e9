import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { formatInteger } from "../../util/format.ts";
import { useViewState } from "./view-state.ts";

const PAGE_SIZE = 100;

interface PaginatedListProps<Item> {
  /** Identifies the list in the view state. */
  name: string;
  items: readonly Item[];
  initialCount: number;
  /** The number of items that are shown even if the list has not been expanded. */
  minCount?: number;
  /** Renders the visible items. The focus target of each one must have the `data-item` attribute. */
  children: (visibleItems: Item[]) => JSX.Element;
}

/** Renders the first of `items` with a "Show more" button, which moves the focus to the first item that it adds. */
export function PaginatedList<Item>({
  name,
  items,
  initialCount,
  minCount = 0,
  children,
}: PaginatedListProps<Item>): JSX.Element {
  const [savedCount, setSavedCount] = useViewState(`${name}:count`, initialCount);
  const visibleCount = Math.max(savedCount, minCount);
  const containerRef = useRef<HTMLDivElement>(null);
  const focusIndexRef = useRef(-1);
  useLayoutEffect(() => {
    containerRef.current?.querySelectorAll<HTMLElement>("[data-item]")[focusIndexRef.current]?.focus();
    focusIndexRef.current = -1;
  }, [visibleCount]);
  const showMoreItems = (): void => {
    focusIndexRef.current = visibleCount;
    setSavedCount(visibleCount + PAGE_SIZE);
  };
  return (
    <div ref={containerRef}>
      {children(items.slice(0, visibleCount))}
      {items.length > visibleCount && (
        <button type="button" class="more" onClick={showMoreItems}>
          Show more ({formatInteger(items.length - visibleCount)} left)
        </button>
      )}
    </div>
  );
}
