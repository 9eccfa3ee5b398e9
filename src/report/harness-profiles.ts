import { HARNESS_DEFINITIONS } from "../harnesses/registry.ts";
import type { HarnessProfile } from "./findings/finding.ts";

export function getHarnessProfiles(): HarnessProfile[] {
  return HARNESS_DEFINITIONS.map(({ name, hookProtocol, ruleFiles }) => ({
    name,
    supportsHooks: hookProtocol !== undefined,
    // An override file replaces the team's rule file, so advice must not tell the user to create one.
    ruleFileName: ruleFiles.locations.find((location) => !location.includes(".override.")),
  }));
}
