import type { AuditedWrite } from "./audit-data.ts";

/** Collects the out-of-scope writes of a session: for each file and zone, the first one with the highest severity. */
export class WriteTable {
  readonly #writes = new Map<string, AuditedWrite>();

  recordWrite({ path, zone, turn, blocked, suspected }: AuditedWrite): void {
    const key = `${zone}\n${path}`;
    const previous = this.#writes.get(key);
    if (!previous || (!blocked && (previous.blocked || (previous.suspected && !suspected))))
      this.#writes.set(key, { path, zone, turn, blocked, suspected });
  }

  listWrites(): AuditedWrite[] {
    return [...this.#writes.values()];
  }
}
