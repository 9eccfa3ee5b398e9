import type { ModelCall, ModelReply } from "../../src/guard/calls.ts";

/**
 * Sends a non-streaming request in `call`, and ends the call with the result of `parseReply` or with the thrown error.
 */
export async function executeModelCall<Response>(
  call: ModelCall<unknown>,
  sendRequest: () => Response | PromiseLike<Response>,
  parseReply: (response: Response) => ModelReply,
): Promise<Response> {
  try {
    const response = await call.send(sendRequest);
    call.end(() => parseReply(response));
    return response;
  } catch (error) {
    call.fail(error);
    throw error;
  }
}
