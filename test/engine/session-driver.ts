import { Session, type SessionOptions } from "../../src/engine/session.ts";
import type { AgentEvent } from "../../src/events.ts";
import type { Finding } from "../../src/findings.ts";
import { createOfflineWorkspace } from "../../src/project/offline-workspace.ts";
import { Scope } from "../../src/scope/scope.ts";

type OmitTime<Event> = Event extends unknown ? Omit<Event, "time"> : never;
export type UntimedEvent = OmitTime<AgentEvent>;

export const workspace = createOfflineWorkspace("/work/app");
export const createScope = (settings: ConstructorParameters<typeof Scope>[0]) => new Scope(settings, workspace);

/** Creates a `Session` with helper methods that send it events and accumulate its findings and notices. */
export function createSessionDriver(options: Partial<SessionOptions> = {}) {
  const session = new Session({ workspace, ...options });
  const findings: Finding[] = [];
  const notices: string[] = [];
  let time = 1000;
  const sendEvent = (event: UntimedEvent) => {
    const outcome = session.handleEvent({ ...event, time: time++ } as AgentEvent);
    findings.push(...outcome.findings);
    notices.push(...outcome.notices);
    return outcome;
  };
  const callTool = (
    name: string,
    input: object,
    text = "done",
    outcome: "ok" | "failed" | "blocked" = "ok",
    agent?: string,
  ) => {
    const id = `call-${time}`;
    sendEvent({ type: "model_call", agent });
    const callOutcome = sendEvent({ type: "tool_call", call: { id, name, input }, agent });
    sendEvent({ type: "tool_result", callId: id, text, outcome, agent });
    return { ...callOutcome, id };
  };
  return {
    session,
    notices,
    sendEvent,
    callTool,
    sendPrompt: (text: string) => sendEvent({ type: "prompt", text }),
    runCommand: (command: string, text?: string, outcome?: "failed" | "blocked") =>
      callTool("Bash", { command }, text, outcome),
    writeFile: (path: string, outcome?: "failed" | "blocked") =>
      callTool("Write", { file_path: path, content: "" }, "done", outcome),
    compactContext: (summary: string) => sendEvent({ type: "compaction", trigger: "auto", summary }),
    deliverPin(agent?: string) {
      const pin = session.getPendingPin({ agent });
      if (pin) sendEvent({ type: "context", text: pin.text, agent });
      return pin;
    },
    collectFindings<Type extends Finding["type"]>(type: Type) {
      findings.push(...session.finalizeSession().findings);
      return findings.filter((finding): finding is Extract<Finding, { type: Type }> => finding.type === type);
    },
  };
}
