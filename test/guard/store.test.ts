import { setTimeout as sleep } from "node:timers/promises";
import Keyv from "keyv";
import { expect, test } from "vitest";
import { createGuard, type GuardOptions, type GuardStore } from "../../src/index.ts";
import { callModel, recordFaults, sendTurn, startModelCall } from "./support/turns.ts";

const POLICY_RULE = "Never reveal another customer's data.";
const RULE = "Never call me at work.";
const OTHER_RULE = "Never mention the invoice.";

const createReplica = (store: GuardStore, options: GuardOptions = {}) =>
  createGuard({ constraints: [POLICY_RULE], store, ...options });

async function storeTurn(store: GuardStore, text: string, conversationId = "chat") {
  const guard = createReplica(store);
  const request = await sendTurn(guard, conversationId, text);
  expect(await guard.flush()).toBe(true);
  return request;
}

/** Returns a view of `values` that uses the methods of `overrides` while `isFailing` is true. */
function createFailingStore(values: Map<string, unknown>, overrides: Partial<GuardStore>) {
  const store = {
    isFailing: true,
    get: (key: string) => (store.isFailing && overrides.get ? overrides : values).get(key),
    set: (key: string, value: string) => (store.isFailing && overrides.set ? overrides : values).set(key, value),
  };
  return store;
}

const createPendingPromise = () => new Promise(() => {});
const rejectWithError = () => Promise.reject(new Error("Connection refused."));

test.each([
  ["a Map", () => new Map()],
  ["Keyv", () => new Keyv()],
])("a rule in %s outlives its guard and stays in its conversation", async (_name, createStore) => {
  const store = createStore();
  await storeTurn(store, RULE);
  expect(await storeTurn(store, "Where is my order?")).toContain(RULE);
  expect(await storeTurn(store, "Where is my order?", "CHAT")).not.toContain(RULE);
});

test("a replica with stale state sees another replica's new rule and revocation", async () => {
  const store = new Map();
  const [first, second] = [createReplica(store), createReplica(store)];
  await sendTurn(first, "chat", RULE);
  await first.flush();
  await sendTurn(second, "chat", OTHER_RULE);
  const { id } = second.report("chat").constraints.find(({ text }) => text === RULE);
  expect(second.forget(id, "chat")).toBe(true);
  await second.flush();
  await sendTurn(first, "chat", "Where is my order?");
  const rules = first.report("chat").constraints.filter(({ origin }) => origin === "user");
  expect(Object.fromEntries(rules.map(({ text, status }) => [text, status]))).toEqual({
    [RULE]: "lifted",
    [OTHER_RULE]: "active",
  });
  expect(first.report("chat").operator_turns).toBe(3);
});

test.each<[string, Partial<GuardStore>]>([
  ["rejects", { get: rejectWithError, set: rejectWithError }],
  ["throws", { get: () => JSON.parse("{") }],
  ["never responds", { get: createPendingPromise, set: createPendingPromise }],
  ["fails only reads", { get: rejectWithError }],
  ["fails only writes", { set: () => false }],
  ["returns text that is not JSON", { get: () => "<html>" }],
  ["returns other JSON", { get: () => ({ version: 1, log: 5 }) }],
  ["reports a failed read as an absent key", { get: () => undefined }],
])("a store that %s fails no call and loses no rule", async (_name, overrides) => {
  const values = new Map();
  await storeTurn(values, RULE);
  const getFaults = recordFaults();
  const store = createFailingStore(values, overrides);
  const guard = createReplica(store, { storeTimeoutMs: 20 });
  expect(await sendTurn(guard, "chat", OTHER_RULE)).toContain(POLICY_RULE);
  expect(await guard.flush(30)).toBe(false);
  expect(Object.keys(await getFaults()).join()).toMatch(/^(?:store_(?:load|save),?)+$/);
  expect(await storeTurn(new Map(values), "Hello.")).toContain(RULE);

  store.isFailing = false;
  expect(await guard.flush()).toBe(true);
  const request = await storeTurn(values, "Where is my order?");
  for (const rule of [RULE, OTHER_RULE]) expect(request).toContain(rule);
});

test("a read error that Keyv reports as an event is counted, and nothing is written", async () => {
  const values = new Map();
  await storeTurn(new Keyv({ store: values }), RULE);
  const storedValues = structuredClone(values);
  const getFaults = recordFaults();
  const keyv = new Keyv({ store: values });
  const { get } = keyv.store;
  keyv.store.get = rejectWithError;
  const guard = createReplica(keyv);
  await sendTurn(guard, "chat", OTHER_RULE);
  expect([(await getFaults()).store_load, values]).toEqual([1, storedValues]);
  keyv.store.get = get;
  expect(await guard.flush()).toBe(true);
});

test("a corrupt snapshot is rebuilt from the log, and one of a later version is not overwritten", async () => {
  const store = new Map();
  await storeTurn(store, RULE);
  const snapshotKey = [...store.keys()].find((key) => key.split(":").length === 3);
  const snapshot = JSON.parse(store.get(snapshotKey));
  for (const value of ["{", JSON.stringify({ ...snapshot, conversation: { version: 1 } })]) {
    store.set(snapshotKey, value);
    expect(await storeTurn(store, "Where is my order?")).toContain(RULE);
    expect(JSON.parse(store.get(snapshotKey)).conversation).toHaveProperty("session");
  }
  const laterSnapshot = JSON.stringify({ ...snapshot, version: 2 });
  const guard = createReplica(store.set(snapshotKey, laterSnapshot));
  await sendTurn(guard, "chat", "Hello.");
  expect([await guard.flush(10), store.get(snapshotKey)]).toEqual([false, laterSnapshot]);
});

test("a stream that the run returns is saved at its end, and an abandoned one at its start", async () => {
  const store = new Map();
  const guard = createReplica(store);
  const response = await guard.run({ conversationId: "chat" }, () => {
    async function* streamReply() {
      yield "Thinking.";
      await sleep(1);
      yield callModel(guard, RULE);
    }
    return new Response(ReadableStream.from(streamReply()).pipeThrough(new TextEncoderStream()));
  });
  await response.text();
  await guard.run({ conversationId: "abandoned" }, () => void startModelCall(guard, OTHER_RULE));
  await guard.flush();
  const replica = createReplica(store);
  expect(await sendTurn(replica, "chat", "Hello.")).toContain(RULE);
  expect(replica.report("chat").model_calls).toBe(2);
  expect(await sendTurn(replica, "abandoned", "Hello.")).toContain(OTHER_RULE);
});

test("guard.end and eviction do not discard an unsaved rule", async () => {
  const values = new Map();
  const store = createFailingStore(values, { get: rejectWithError });
  const guard = createReplica(store);
  for (let index = 0; index <= 1000; index++) await sendTurn(guard, `chat ${index}`, index < 2 ? RULE : "Hello.");
  guard.end("chat 1");
  store.isFailing = false;
  expect([await guard.flush(50_000), guard.report("chat 1")]).toEqual([true, undefined]);
  for (const id of ["chat 0", "chat 1"]) expect(await storeTurn(values, "Hello.", id)).toContain(RULE);
});

test("the store receives no card number, and does not carry the rules of a run to the next", async () => {
  const store = new Map();
  const guard = createReplica(store);
  await sendTurn(guard, "chat", RULE);
  await sendTurn(guard, { conversationId: "chat", constraints: [OTHER_RULE] }, "My card is 4111 1111 1111 1111.");
  await guard.flush();
  expect([...store.values()].join()).not.toContain("4111 1111");
  expect(await storeTurn(store, "Hello.")).not.toContain(OTHER_RULE);
});

test("turns that a replica served during an outage follow the stored turns in a pin", async () => {
  const values = new Map();
  const store = createFailingStore(values, { get: rejectWithError });
  const guard = createReplica(store);
  store.isFailing = false;
  await sendTurn(guard, "chat", "Always reply in Spanish.");
  await guard.flush();
  const texts = ["My parcel is late.", "I moved to Lisbon.", OTHER_RULE, "English please."];
  for (const text of texts.slice(0, 2)) await storeTurn(values, text);
  store.isFailing = true;
  for (const text of texts.slice(2)) await sendTurn(guard, "chat", text);
  store.isFailing = false;
  await guard.flush();
  const request = await storeTurn(values, "Hello.");
  expect(request.match(/parcel|Lisbon|invoice|English/g)).toEqual(["parcel", "Lisbon", "invoice", "English"]);
});

test("a turn that is saved late does not follow the later turns of another replica", async () => {
  const values = new Map();
  await storeTurn(values, RULE);
  const store = createFailingStore(values, { set: rejectWithError });
  const guard = createReplica(store);
  await sendTurn(guard, "chat", "Always reply in Spanish.");
  await sleep(5);
  await storeTurn(values, "English please.");
  store.isFailing = false;
  await guard.flush();
  expect((await storeTurn(values, "Hello.")).match(/Spanish|English/g)).toEqual(["Spanish", "English"]);
});

test("each run gets the snapshot of a store that times out on the log", async () => {
  const values = new Map();
  for (const id of ["a", "b"]) await storeTurn(values, RULE, id);
  const getDelayedValue = (key: string) =>
    key.split(":").length === 3 ? sleep(70, values.get(key)) : createPendingPromise();
  const guard = createReplica(createFailingStore(values, { get: getDelayedValue }));
  for (const id of ["a", "b"]) expect(await sendTurn(guard, id, "Hello.")).toContain(RULE);
});
