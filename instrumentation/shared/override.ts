/**
 * Defines `name` as an own property of `target`. An inherited method stays non-enumerable, and an existing own property
 * keeps its enumerability.
 */
export function overrideProperty(target: object, name: PropertyKey, value: unknown): void {
  Object.defineProperty(target, name, { value, writable: true, configurable: true });
}
