import type { ExtractOptions } from "../constraints/extract.ts";
import { RuleStore } from "../constraints/rule-store.ts";
import { UndoLog } from "../constraints/undo-log.ts";
import { ConstraintGuardError } from "../errors.ts";
import type { AgentEvent, Rule } from "../events.ts";

/** Tracks the rules that a session's events declare and revoke, without running the rest of the engine. */
export class RuleCollector {
  readonly #ruleStore: RuleStore;
  readonly #undoLog: UndoLog;
  #turnCount = 0;
  /** The prefix of warnings. It identifies the message, because their line numbers are relative to that message. */
  #messagePrefix = "";
  readonly #sourceName: string;

  constructor(sourceName: string, { rules = "auto", strict, onWarning }: ExtractOptions) {
    this.#sourceName = sourceName;
    this.#ruleStore = new RuleStore(undefined, {
      rules,
      strict,
      onWarning: (text) => onWarning?.(this.#messagePrefix + text),
    });
    this.#undoLog = new UndoLog(this.#ruleStore);
  }

  readonly processEvent = (event: AgentEvent): void => {
    try {
      if (event.type === "instructions") {
        this.#messagePrefix = "";
        this.#ruleStore.declareDocument(event);
      } else if (event.type === "prompt") {
        if (!event.inherited && !event.inDialog) this.#turnCount++;
        this.#messagePrefix = `${this.#sourceName}, message ${this.#turnCount}: `;
        this.#undoLog.processPrompt(event.text, this.#turnCount);
      } else if (event.type === "rewind") this.#undoLog.undoPrompts(event.promptCount);
    } catch (error) {
      throw prefixErrorMessage(error, event.type === "instructions" ? `${event.source}: ` : this.#messagePrefix);
    }
  };

  getActiveRules(): Rule[] {
    return [...this.#ruleStore.getActiveRules()];
  }

  getAllRules(): readonly Rule[] {
    return this.#ruleStore.getAllRules();
  }
}

/**
 * If `error` is a `ConstraintGuardError`, returns a copy whose message starts with `prefix`. Otherwise returns `error`.
 */
export function prefixErrorMessage(error: unknown, prefix: string): unknown {
  if (!(error instanceof ConstraintGuardError)) return error;
  return new ConstraintGuardError(error.code, prefix + error.message, { cause: error });
}
