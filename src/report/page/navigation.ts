import { useLayoutEffect, useState } from "preact/hooks";
import { getStateKey, getViewName, readViewState, writeViewState } from "./view-state.ts";

export interface Route {
  /** Undefined for the overview. */
  sessionIndex?: number;
  turn?: number;
  /** True if the history entry was shown before, as after Back or a reload. */
  isRevisit: boolean;
}

interface ViewPosition {
  scrollY: number;
  /** The index of the focused element in `getFocusableElements()`, or -1. */
  focusIndex: number;
}

export const getSessionHref = (sessionIndex: number, turn?: number): string =>
  `#session-${sessionIndex}${turn === undefined ? "" : `/turn-${turn}`}`;

export const OVERVIEW_HREF = "#all";

export const getTurnElementId = (turn: number): string => `turn-${turn}`;

/** Parses the URL, and marks the current history entry as visited. On the first visit, it expands the linked turn. */
function enterRoute(): Route {
  const [, sessionIndex, turn] = /^#session-(\d+)(?:\/turn-(\d+))?$/.exec(location.hash) ?? [];
  const isRevisit = history.state !== null;
  history.replaceState({ visited: true }, "");
  const route = {
    sessionIndex: sessionIndex === undefined ? undefined : Number(sessionIndex),
    turn: turn === undefined ? undefined : Number(turn),
    isRevisit,
  };
  if (route.turn !== undefined && !isRevisit)
    writeViewState(getStateKey(getViewName(route.sessionIndex), getTurnElementId(route.turn)), true);
  return route;
}

const getFocusableElements = (): HTMLElement[] => [
  ...document.querySelectorAll<HTMLElement>("a, button, input, summary, [tabindex]"),
];

const getPositionKey = (): string => `position:${location.hash || OVERVIEW_HREF}`;

function savePosition(): void {
  const focusIndex = getFocusableElements().indexOf(document.activeElement as HTMLElement);
  writeViewState(getPositionKey(), { scrollY, focusIndex } satisfies ViewPosition);
}

const FINDING_SPAN_SELECTOR = "li:not(.turn, .chat, .tool)";

/** Sets the scroll position and the focus after the view of `route` has been rendered. */
function applyPosition({ sessionIndex, turn, isRevisit }: Route, position: ViewPosition | undefined): void {
  if (position && (isRevisit || sessionIndex === undefined)) {
    getFocusableElements()[position.focusIndex]?.focus({ preventScroll: true });
    scrollTo(0, position.scrollY);
    return;
  }
  const turnElement = turn === undefined ? null : document.getElementById(getTurnElementId(turn));
  (turnElement ?? document.querySelector("main"))?.focus({ preventScroll: true });
  if (!turnElement) scrollTo(0, 0);
  turnElement?.scrollIntoView();
  // In a long turn, the first finding can be below the viewport.
  turnElement?.parentElement?.querySelector(FINDING_SPAN_SELECTOR)?.scrollIntoView({ block: "nearest" });
}

/** Returns the current route, and restores the scroll position and the focus of a view that is shown again. */
export function useRoute(): Route {
  // The position is read before rendering, because rendering can cause the scroll and focus events that overwrite it.
  const readEntry = (): [Route, ViewPosition | undefined] => [enterRoute(), readViewState(getPositionKey())];
  const [entry, setEntry] = useState(readEntry);
  useLayoutEffect(() => {
    history.scrollRestoration = "manual";
    addEventListener("popstate", () => setEntry(readEntry()));
    addEventListener("click", (event) => {
      // A link to the current URL creates no history entry, but must still move to its turn.
      if ((event.target as Element).closest("a")?.href !== location.href) return;
      event.preventDefault();
      history.replaceState(null, "");
      setEntry(readEntry());
    });
    for (const type of ["scroll", "focusin", "click", "beforeunload"]) addEventListener(type, savePosition);
  }, []);
  useLayoutEffect(() => applyPosition(...entry), [entry]);
  return entry[0];
}
