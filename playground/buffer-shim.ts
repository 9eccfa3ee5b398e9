/** The part of Node's `Buffer` that the span attribute code calls. The build injects it in place of the global. */
export const Buffer = {
  byteLength: (text: string): number => new TextEncoder().encode(text).length,
};
