import { runAndReportErrors } from "../../src/guard/error-handling.ts";
import { ClientInstrumentation } from "./instrumentation-base.ts";
import type { Runtime } from "./patch-method.ts";
import * as runtime from "./runtime.ts";

/**
 * Records the model calls of every OpenAI, Anthropic, Google Gen AI and Bedrock client in the process. Create it before
 * those packages are loaded. By default it changes no request.
 *
 * @example
 * new NodeSDK({ instrumentations: [new ConstraintGuardInstrumentation()] }).start();
 */
export class ConstraintGuardInstrumentation extends ClientInstrumentation {
  /** Starts recording calls. The guard is created now, so that an invalid policy is reported at start-up. */
  override enable(): void {
    super.enable();
    runAndReportErrors("instrumentation", () => this.resolveGuard());
  }

  /** @internal */
  protected override loadRuntime(): Runtime {
    return runtime;
  }
}
