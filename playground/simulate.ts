import { createExcerpt } from "../src/constraints/history/excerpt.ts";
import { Session } from "../src/engine/session.ts";
import type { AgentEvent, Rule } from "../src/events.ts";
import type { CompactionFinding, Finding } from "../src/findings.ts";
import { SPANS, type SpanAttributes } from "../src/telemetry/names.ts";
import { addOutcomeAttributes } from "../src/telemetry/spans.ts";
import type { Workspace } from "../src/tool-calls/workspace.ts";
import type { ContextMessage } from "./parse-context.ts";

export interface Simulation {
  /** Every rule that the context declared, including those that a later message lifted or replaced. */
  rules: readonly Rule[];
  compaction: CompactionFinding | undefined;
  pin: string | undefined;
  spans: { name: string; attributes: SpanAttributes }[];
}

const NO_MATCH_PATTERN = /(?!)/;

/** The engine uses the workspace only for tool calls and file paths, and the playground has neither. */
const EMPTY_WORKSPACE: Workspace = {
  root: "/",
  windows: false,
  ignoreCase: false,
  temporaryDirectories: [],
  worktreeRoots: [],
  harnessDirectories: [],
  guardPaths: [],
  harnessConventions: {
    projectSettingsPattern: NO_MATCH_PATTERN,
    userSettingsPattern: NO_MATCH_PATTERN,
    userNotesPattern: NO_MATCH_PATTERN,
    projectNotesPattern: NO_MATCH_PATTERN,
    projectDirectoryVariables: [],
    findDisablingCommand: () => undefined,
  },
};

function createEvents(messages: readonly ContextMessage[]): AgentEvent[] {
  const instructions = messages.filter(({ role }) => role === "system").map(({ text }) => text);
  return [
    // The summary replaces the instructions too. An agent that sends them again after a compaction cannot lose them.
    {
      type: "instructions",
      time: 0,
      origin: "system",
      source: "system",
      text: instructions.join("\n\n"),
      resent: false,
    },
    ...messages
      .filter(({ role }) => role !== "system")
      .map(({ role, text }): AgentEvent => ({ type: role === "user" ? "prompt" : "context", time: 0, text })),
  ];
}

/**
 * Runs the engine on `messages`, replaces them with `summary`, and delivers the pin as a hook does. If `exportsContent`
 * is false, the span attributes contain no text of the conversation.
 */
export function simulateCompaction(
  messages: readonly ContextMessage[],
  summary: string,
  exportsContent: boolean,
): Simulation {
  const session = new Session({ workspace: EMPTY_WORKSPACE });
  const findings: Finding[] = [];
  const handleEvent = (event: AgentEvent): void => void findings.push(...session.handleEvent(event).findings);

  createEvents(messages).forEach(handleEvent);
  handleEvent({ type: "compaction", time: 0, trigger: "manual", summary });
  const userMessages = messages
    .filter(({ role }) => role === "user")
    .map(({ text }, index) => ({ turn: index + 1, text: createExcerpt(text) }));
  const loadHistory = () => ({ messages: userMessages, context: [summary] });
  const pin = session.getPendingPin({ loadHistory, isHistoryDue: true })?.text;
  if (pin !== undefined) handleEvent({ type: "context", time: 0, text: pin });
  handleEvent({ type: "compaction_end", time: 0 });

  const spans = findings.flatMap((finding) => {
    if (finding.type !== "compaction" && finding.type !== "dropped") return [];
    const attributes: SpanAttributes = {};
    addOutcomeAttributes(
      finding,
      { harness: "playground", content: exportsContent, ruleText: exportsContent },
      attributes,
    );
    return [{ name: SPANS[finding.type], attributes }];
  });
  const compaction = findings.find((finding) => finding.type === "compaction");
  return { rules: session.ruleStore.getAllRules(), compaction, pin, spans };
}
