import type { Constraint } from "../events.ts";
import type { SessionAudit, SkippedFile } from "./audit-data.ts";
import { getRuleKey } from "./rule-key.ts";
import { isToolLabel } from "./totals.ts";

/**
 * Replaces all text from a transcript or a project with numbered placeholders. One instance maps equal strings to the
 * same placeholder in every session.
 */
export class Redactor {
  readonly #aliasesByKind = new Map<string, Map<string, string>>();

  redactSession(audit: SessionAudit): SessionAudit {
    const { budget, scope } = audit;
    const redactEntryPath = <Entry extends { path?: string }>(entry: Entry): Entry =>
      entry.path === undefined ? entry : { ...entry, path: this.#redactPath(entry.path) };
    return {
      ...audit,
      id: this.#getAlias("session", audit.id),
      file: this.#getAlias("transcript", audit.file),
      parent: audit.parent && this.#getAlias("session", audit.parent),
      title: undefined,
      project: audit.project && this.#getAlias("project", audit.project),
      out_of_scope_writes: audit.out_of_scope_writes.map(redactEntryPath),
      cost: { ...audit.cost, unpriced_models: audit.cost.unpriced_models.map((name) => this.#getAlias("model", name)) },
      constraints: audit.constraints.map((rule) => ({
        ...this.#redactRule(rule),
        export_id: this.#getAlias("rule", getRuleKey(rule.text)),
        source: rule.source && this.#redactPath(rule.source),
      })),
      applied_rule_files: audit.applied_rule_files?.map((path) => this.#redactPath(path)),
      compactions: audit.compactions.map((compaction) => ({
        ...compaction,
        agent: compaction.agent && this.#getAlias("agent", compaction.agent),
        verdicts: compaction.verdicts.map((verdict) => ({ ...this.#redactRule(verdict), evidence: "" })),
      })),
      violations: audit.violations.map((violation) => {
        const tool = this.#getAlias("tool", violation.tool);
        return { ...this.#redactRule(violation), tool, detail: `a call of ${tool}` };
      }),
      budget: {
        ...budget,
        overages: budget.overages.map(redactEntryPath),
        unused: budget.unused.map(redactEntryPath),
        items: budget.items.map((item) => ({
          ...redactEntryPath(item),
          tool: this.#getAlias("tool", item.tool),
          command: undefined,
        })),
        context: budget.context && {
          ...budget.context,
          tool_results: {
            ...budget.context.tool_results,
            tools: budget.context.tool_results.tools.map((share) => ({
              ...share,
              tool: this.#getAlias("tool", share.tool),
            })),
          },
        },
      },
      scope: scope && {
        ...scope,
        task: scope.task && this.#getAlias("task", scope.task),
        files: scope.files.map(redactEntryPath),
        out_of_scope: scope.out_of_scope.map((path) => this.#redactPath(path)),
      },
    };
  }

  redactSkippedFile({ file }: SkippedFile): SkippedFile {
    return { file: this.#getAlias("transcript", file), error: "it could not be read" };
  }

  #redactRule<Entry extends Pick<Constraint, "id" | "text">>(entry: Entry): Entry {
    const name = this.#getAlias("rule", getRuleKey(entry.text));
    return { ...entry, id: name, text: name };
  }

  #redactPath(path: string): string {
    return isToolLabel(path) ? `(${this.#getAlias("tool", path.slice(1, -1))})` : this.#getAlias("file", path);
  }

  #getAlias(kind: string, original: string): string {
    const aliases = this.#aliasesByKind.getOrInsertComputed(kind, () => new Map());
    return aliases.getOrInsert(original, `${kind}-${aliases.size + 1}`);
  }
}
