import type { Span } from "@opentelemetry/api";

/**
 * Delays the end of `span`, which another library owns, until the returned function is called. An SDK ends its span just
 * before the guard reads the response, which is too early for the cost. The delay is at most one timer tick.
 */
export function deferSpanEnd(span: Span): () => void {
  const { end } = span;
  let isReleased = false;
  let endSpan: (() => void) | undefined;
  const releaseSpan = (): void => {
    if (isReleased) return;
    isReleased = true;
    endSpan?.();
  };
  // `Reflect.set` returns false for a frozen span, which then ends as usual.
  Reflect.set(span, "end", (...args: Parameters<Span["end"]>): void => {
    if (isReleased) end.apply(span, args);
    else if (!endSpan) {
      endSpan = () => end.apply(span, args);
      setTimeout(releaseSpan);
    }
  });
  return releaseSpan;
}
