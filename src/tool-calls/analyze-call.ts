import type { ToolCall } from "../events.ts";
import { AnalysisLimitError, EffectLog } from "./effect-log.ts";
import { FileSystemView } from "./file-system-view.ts";
import { findToolAnalyzer } from "./tools.ts";
import type { CallEffects } from "./types.ts";
import { resolvePath, type Workspace } from "./workspace.ts";

/**
 * Statically determines the commands, reads and writes of a call without executing it. Sets `opaque` if the analysis is
 * incomplete.
 */
export function analyzeCall({ name, input, cwd }: ToolCall, workspace: Workspace): CallEffects {
  const analyzeTool = findToolAnalyzer(name);
  if (!analyzeTool) return { commands: [], reads: [], writes: [], opaque: false };
  const log = new EffectLog(workspace);
  try {
    analyzeTool(input, new FileSystemView(log, cwd ? resolvePath(cwd, workspace.root, workspace) : workspace.root));
  } catch (error) {
    // A `RangeError` indicates a stack overflow or a string that exceeds the maximum length.
    if (!(error instanceof AnalysisLimitError || error instanceof RangeError)) throw error;
    log.effects.opaque = true;
  }
  return log.effects;
}
