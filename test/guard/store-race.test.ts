import { setImmediate } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { mergeEntries, type RuleEntry } from "../../src/guard/persistence/rule-entries.ts";
import { createGuard } from "../../src/index.ts";
import { sendTurn } from "./support/turns.ts";

const SEED = 13;
const BASE_RULES = ["Never call me at work.", "Never mention the invoice."];

interface PendingOperation {
  replicaIndex: number;
  apply(): void;
}

/** Each step selects a replica and applies up to `count` of its store operations, so that others can stall for long. */
const scheduleArbitrary = fc.array(fc.record({ replicaIndex: fc.nat(2), count: fc.nat(6), offset: fc.nat(3) }), {
  minLength: 30,
  maxLength: 60,
});

test("in every interleaving of concurrent replicas, a completed save loses no rule and no revocation", {
  tags: ["stress"],
}, async () => {
  const property = fc.asyncProperty(scheduleArbitrary, fc.boolean(), async (schedule, crashesLastReplica) => {
    const values = new Map<string, string>();
    const setupGuard = createGuard({ store: values });
    await sendTurn(setupGuard, "chat", BASE_RULES.join(" "));
    await setupGuard.flush();
    const revokedRule = setupGuard.report("chat").constraints.find(({ text }) => text === BASE_RULES[1]);

    const operations: PendingOperation[] = [];
    const ruleWriteCounts = new Map<string, number>();
    const rules = ["voucher", "warranty", "survey"].map((topic) => `Never mention the ${topic}.`);
    const replicas = rules.map((rule, replicaIndex) => {
      const enqueueOperation = (operation: () => unknown) =>
        new Promise((resolve) => operations.push({ replicaIndex, apply: () => resolve(operation()) }));
      const setValue = (key: string, value: string) => {
        if (key.endsWith(":rules")) ruleWriteCounts.set(key, (ruleWriteCounts.get(key) ?? 0) + 1);
        values.set(key, value);
      };
      const store = {
        get: (key) => enqueueOperation(() => values.get(key)),
        set: (key, value) => enqueueOperation(() => setValue(key, value)),
      };
      const guard = createGuard({ store, storeTimeoutMs: 60_000 });
      const replica = { isSaved: false };
      void guard.run({ conversationId: "chat" }, async () => {
        if (replicaIndex === 0) guard.forget(revokedRule.id);
        await sendTurn(guard, "chat", rule);
        // `run` itself waits on a timer for its save, which would make the schedule depend on the clock.
        void guard.flush(60_000).then((isSaved) => Object.assign(replica, { isSaved }));
      });
      return replica;
    });
    const applyOperation = async (isSelected: (operation: PendingOperation) => boolean, offset = 0) => {
      await setImmediate();
      const candidates = operations.filter(isSelected);
      const operation = candidates[offset % candidates.length];
      if (operation) operations.splice(operations.indexOf(operation), 1)[0].apply();
      return operation !== undefined;
    };
    for (const { replicaIndex, count, offset } of schedule) {
      for (let index = 0; index < count; index++)
        await applyOperation((operation) => operation.replicaIndex === replicaIndex, offset);
    }
    while (await applyOperation(({ replicaIndex }) => !crashesLastReplica || replicaIndex < 2));

    const reader = createGuard({ store: new Map(values) });
    const request = await sendTurn(reader, "chat", "Where is my order?");
    expect(replicas.slice(0, crashesLastReplica ? 2 : 3).every(({ isSaved }) => isSaved)).toBe(true);
    for (const rule of [BASE_RULES[0], ...rules.filter((_rule, index) => replicas[index].isSaved)])
      expect(request).toContain(rule);
    expect(reader.report("chat").constraints.find(({ id }) => id === revokedRule.id).status).toBe("lifted");
    expect(Math.max(...ruleWriteCounts.values())).toBe(1);
    while (await applyOperation(() => true));
  });
  await fc.assert(property, { seed: SEED, numRuns: 150, endOnFailure: true });
});

test("merging entries is commutative, associative and idempotent", () => {
  const entries = fc.array(
    fc.record({
      kind: fc.constant("status"),
      key: fc.constantFrom("a", "b", "c"),
      clock: fc.nat(3),
      value: fc.constantFrom("lifted", "replaced", null),
    }),
  ) as fc.Arbitrary<RuleEntry[]>;
  const property = fc.property(entries, entries, entries, (a, b, c) => {
    expect(mergeEntries(a, b)).toEqual(mergeEntries(b, a));
    expect(mergeEntries(mergeEntries(a, b), c)).toEqual(mergeEntries(a, mergeEntries(b, c)));
    expect(mergeEntries(a, a)).toEqual(mergeEntries(a));
  });
  fc.assert(property, { seed: SEED });
});
