/** Keeps the state of each view, such as its filter, sort order and scroll position, across navigation and reloads. */
import { createContext } from "preact";
import { useContext, useState } from "preact/hooks";

let values: Record<string, unknown> = {};

/** Loads the state that was saved under `storageKey` in this tab, and saves it again when the page is unloaded. */
export function loadViewState(storageKey: string): void {
  try {
    values = JSON.parse(sessionStorage.getItem(storageKey) ?? "{}");
    addEventListener("pagehide", () => sessionStorage.setItem(storageKey, JSON.stringify(values)));
  } catch {
    // A browser can deny access to `sessionStorage`. The state then lasts until the page is unloaded.
  }
}

export const readViewState = <Value>(key: string): Value | undefined => values[key] as Value | undefined;

export function writeViewState(key: string, value: unknown): void {
  values[key] = value;
}

/** Returns the name of the view of the session `sessionIndex`, or of the overview if that is undefined. */
export const getViewName = (sessionIndex: number | undefined): string => `view-${sessionIndex ?? "all"}`;

export const getStateKey = (viewName: string, name: string): string => `${viewName}:${name}`;

/** The name of the current view, which is the prefix of its state keys. */
export const ViewNameContext = createContext("");

/** Like `useState`, but the value outlives the component. `name` must be unique within the view. */
export function useViewState<Value>(name: string, initialValue: Value): [Value, (value: Value) => void] {
  const key = getStateKey(useContext(ViewNameContext), name);
  const [, setRenderCount] = useState(0);
  const setValue = (value: Value): void => {
    writeViewState(key, value);
    setRenderCount((count) => count + 1);
  };
  return [readViewState<Value>(key) ?? initialValue, setValue];
}
