/** Thrown instead of running a denied tool call. The SDK passes `message` to the model as the tool's error. */
export class ToolRefusedError extends Error {
  override readonly name = "ToolRefusedError";
}
