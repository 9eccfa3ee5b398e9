import * as anthropic from "@anthropic-ai/sdk";
import * as bedrock from "@aws-sdk/client-bedrock-runtime";
import * as google from "@google/genai";
import * as openai from "openai";
import { onTestFinished } from "vitest";
import {
  ConstraintGuardInstrumentation,
  type ConstraintGuardInstrumentationConfig,
} from "../../../instrumentation/zero-code/index.ts";

/** Instruments the four SDKs, which the test has already loaded, until the test ends. */
export function enableInstrumentation(config: ConstraintGuardInstrumentationConfig = {}) {
  const instrumentation = new ConstraintGuardInstrumentation(config);
  instrumentation.instrumentModule("openai", openai);
  instrumentation.instrumentModule("@anthropic-ai/sdk", anthropic);
  instrumentation.instrumentModule("@google/genai", google);
  instrumentation.instrumentModule("@aws-sdk/client-bedrock-runtime", bedrock);
  onTestFinished(() => instrumentation.disable());
  return instrumentation;
}
