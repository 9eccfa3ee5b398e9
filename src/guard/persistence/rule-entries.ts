// The mergeable form of a conversation's rules: a last-writer-wins map with a hybrid logical clock. `mergeEntries` is
// commutative, associative and idempotent, so replicas that have read the same entries have the same rules.
import { normalizeRuleText } from "../../constraints/ids.ts";
import { RULE_STORE_LIMITS, type RuleStore, type RuleStoreState } from "../../constraints/rule-store.ts";
import type { Rule } from "../../events.ts";
import { hashToHex48 } from "../../util/hashes.ts";

/**
 * One mergeable value. `null` marks a value that was removed. The property names are part of the stored format.
 * - `user`: a rule from a user message, with its status.
 * - `status`: the status of a lifted or replaced rule of the policy or of a document.
 * - `source`: the rules of a trusted tool result.
 */
type RuleValue = { key: string } & (
  | { kind: "user"; value: Rule | null }
  | { kind: "status"; value: Rule["status"] | null }
  | { kind: "source"; value: readonly Rule[] | null }
);

/** `clock` is in milliseconds, and exceeds every clock that the entry's writer had read. */
export type RuleEntry = RuleValue & { clock: number };

const MAX_INACTIVE_ENTRY_COUNT = 1000;
const TRUSTED_SOURCE_PREFIX = "file ";

function getEntryId({ kind, key }: RuleValue): string {
  return `${kind} ${key}`;
}

function indexEntries<Entry extends RuleValue>(entries: readonly Entry[]): Map<string, Entry> {
  return new Map(entries.map((entry) => [getEntryId(entry), entry]));
}

function isActiveEntry(entry: RuleValue): boolean {
  return entry.kind === "user" ? entry.value?.status === "active" : entry.value !== null;
}

/** A total order. With equal clocks an active value is the greater, so that a tie never revokes a user's rule. */
function compareEntries(a: RuleEntry, b: RuleEntry): number {
  const difference = a.clock - b.clock || Number(isActiveEntry(a)) - Number(isActiveEntry(b));
  if (difference !== 0 || a === b) return difference;
  const [textA, textB] = [JSON.stringify([a.key, a.value]), JSON.stringify([b.key, b.value])];
  return Number(textA > textB) - Number(textA < textB);
}

/** Returns the greatest entry of each key, oldest first. Only the latest revocations are retained. */
export function mergeEntries(...lists: (readonly RuleEntry[])[]): RuleEntry[] {
  const entries = [...indexEntries(lists.flat().sort(compareEntries)).values()].sort(compareEntries);
  const expiredEntries = new Set(entries.filter((entry) => !isActiveEntry(entry)).slice(0, -MAX_INACTIVE_ENTRY_COUNT));
  return entries.filter((entry) => !expiredEntries.has(entry));
}

/** Returns the `entries` that `baseEntries` lacks or has in an older version. */
export function findNewerEntries(entries: readonly RuleEntry[], baseEntries: readonly RuleEntry[]): RuleEntry[] {
  const baseEntriesById = indexEntries(baseEntries);
  return entries.filter((entry) => {
    const baseEntry = baseEntriesById.get(getEntryId(entry));
    return !baseEntry || compareEntries(entry, baseEntry) > 0;
  });
}

function listValues({ said, ended, sources }: RuleStoreState): RuleValue[] {
  const userValues = said.map(
    (value): RuleValue => ({ kind: "user", key: hashToHex48(normalizeRuleText(value.text)), value }),
  );
  // A rule that was lifted and then restated is in `said` twice, and its active version must prevail.
  const activeKeys = new Set(userValues.filter(isActiveEntry).map(({ key }) => key));
  return [
    ...indexEntries(userValues.filter((value) => isActiveEntry(value) || !activeKeys.has(value.key))).values(),
    ...ended.map(([key, value]): RuleValue => ({ kind: "status", key, value })),
    ...sources.flatMap(([key, value]): RuleValue | [] =>
      key.startsWith(TRUSTED_SOURCE_PREFIX) ? { kind: "source", key, value } : [],
    ),
  ];
}

/** Returns `entries` plus an entry for each change that `ruleStore` has had since `entries` were applied to it. */
export function recordChanges(entries: readonly RuleEntry[], ruleStore: RuleStore, time: number): RuleEntry[] {
  const values = indexEntries(listValues(ruleStore.toJSON()));
  const entriesById = indexEntries(entries);
  const changes = [
    ...entries.flatMap((entry) =>
      isActiveEntry(entry) && !values.has(getEntryId(entry)) ? { ...entry, value: null } : [],
    ),
    ...values
      .values()
      .filter((value) => JSON.stringify(value.value) !== JSON.stringify(entriesById.get(getEntryId(value))?.value)),
  ];
  const firstClock = entries.reduce((clock, entry) => Math.max(clock, entry.clock + 1), time);
  return mergeEntries(
    entries,
    changes.map((change, index) => ({ ...change, clock: firstClock + index })),
  );
}

/** Replaces the user rules, revocations and trusted tool rules of `ruleStore` with those of `entries`. */
export function applyEntries(entries: readonly RuleEntry[], ruleStore: RuleStore): void {
  const said: Rule[] = [];
  const ended: RuleStoreState["ended"] = [];
  for (const entry of entries) {
    if (entry.kind === "source") ruleStore.restoreSource(entry.key, entry.value ?? []);
    else if (entry.kind === "status" && entry.value) ended.push([entry.key, entry.value]);
    else if (entry.kind === "user" && entry.value) said.push(entry.value);
  }
  const excessRules = new Set(said.filter(({ status }) => status === "active").slice(0, -RULE_STORE_LIMITS.userRules));
  ruleStore.restoreUserChanges({ said: said.filter((rule) => !excessRules.has(rule)), ended });
}

function isRule(rule: Rule | undefined, origin: Rule["origin"]): boolean {
  return (
    rule?.origin === origin &&
    [rule.id, rule.text, rule.exportId, rule.status, rule.severity].every((field) => typeof field === "string")
  );
}

export function isEntryList(list: unknown): list is RuleEntry[] {
  const isEntry = (entry: RuleEntry | null): boolean => {
    if (typeof entry?.key !== "string" || !Number.isSafeInteger(entry.clock)) return false;
    if (entry.value === null) return true;
    if (entry.kind === "user") return isRule(entry.value, "user");
    if (entry.kind === "status") return entry.value === "lifted" || entry.value === "replaced";
    return (
      entry.kind === "source" &&
      entry.key.startsWith(TRUSTED_SOURCE_PREFIX) &&
      Array.isArray(entry.value) &&
      entry.value.every((rule) => isRule(rule, "file"))
    );
  };
  return Array.isArray(list) && list.every(isEntry);
}
