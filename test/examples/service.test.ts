// @module-tag integration
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { shouldSkipForMissingPrograms, startProgram, waitUntil } from "../support/backends.ts";
import { createTemporaryDirectory, repositoryRoot } from "../support/cli.ts";
import { findFreePort } from "../support/collector.ts";

const POLICY_RULE = "Never reveal another customer's data.";
const TENANT_RULES = { acme: "Never refund more than 50 euros.", globex: "Never promise a delivery date." };
const TENANTS = ["acme", "globex"] as const;

async function waitForLine(child: ChildProcess, pattern: RegExp) {
  for await (const line of createInterface(child.stdout)) {
    if (!pattern.test(line)) continue;
    setImmediate(() => child.stdout.resume());
    return line.match(pattern)[0];
  }
  throw new Error(`the process exited without a line that matches ${pattern}`);
}

async function stopProcess(child: ChildProcess, signal: NodeJS.Signals) {
  child.kill(signal);
  return (await once(child, "exit"))[0];
}

test.skipIf(shouldSkipForMissingPrograms("redis-server"))(
  "replicas on one Redis retain each tenant's rules through a killed replica and a Redis outage",
  { timeout: 180_000 },
  async () => {
    const redisPort = String(await findFreePort());
    const redisArguments = ["--bind", "127.0.0.1", "--port", redisPort, "--dir", createTemporaryDirectory()];
    const startRedis = async () => {
      const redis = await startProgram("redis-server", [...redisArguments, "--appendonly", "yes"]);
      await waitForLine(redis, /Ready to accept connections/);
      return redis;
    };
    const startReplica = async () => {
      const env = { PORT: "0", REDIS_URL: `redis://127.0.0.1:${redisPort}` };
      const child = await startProgram(process.execPath, [join(repositoryRoot, "examples/service/server.ts")], env);
      return { child, url: await waitForLine(child, /http:\S+/) };
    };

    const declaredRules = { acme: [] as string[], globex: [] as string[] };
    let turnCount = 0;
    /** Sends only the new message, under a conversation ID that both tenants use. Returns the model's request. */
    const sendTurn = async ({ url }: { url: string }, tenant: (typeof TENANTS)[number], content?: string) => {
      const messages = [{ role: "user", content: content ?? `Where is order ${++turnCount}?` }];
      const response = await fetch(`${url}/chat`, {
        method: "POST",
        headers: { authorization: `Bearer ${tenant}-key` },
        body: JSON.stringify({ conversationId: "1", messages }),
      });
      const modelRequest = await response.text();
      const otherTenant = tenant === "acme" ? "globex" : "acme";
      const [systemPrompt] = modelRequest.split("\nuser: ");
      expect(response.status).toBe(200);
      for (const rule of [POLICY_RULE, TENANT_RULES[tenant]]) expect(systemPrompt).toContain(rule);
      for (const rule of [TENANT_RULES[otherTenant], ...declaredRules[otherTenant]])
        expect(modelRequest).not.toContain(rule);
      return modelRequest;
    };
    const declareRules = (replica: { url: string }, topic: string) =>
      Promise.all(
        TENANTS.map((tenant) => {
          const rule = `Never mention the ${tenant} ${topic}.`;
          declaredRules[tenant].push(rule);
          return sendTurn(replica, tenant, rule);
        }),
      );
    /** A save follows its reply, so the first attempt may be too early. A missing policy fails without a retry. */
    const expectAllRules = async (replica: { url: string }) => {
      for (const tenant of TENANTS) {
        const failure = await waitUntil(async () => {
          const result = await sendTurn(replica, tenant).catch((error: Error) => error);
          if (result instanceof Error) return result;
          for (const rule of declaredRules[tenant]) expect(result).toContain(rule);
          return undefined;
        });
        if (failure) throw failure;
      }
    };

    let redis = await startRedis();
    const [first, second] = await Promise.all([startReplica(), startReplica()]);
    for (const [index, topic] of ["invoice", "warranty", "voucher", "newsletter"].entries()) {
      await declareRules(index % 2 === 0 ? first : second, topic);
      await expectAllRules(index % 2 === 0 ? second : first);
    }
    await Promise.all([declareRules(first, "survey"), declareRules(second, "catalog")]);
    await expectAllRules(first);
    await expectAllRules(second);

    await stopProcess(first.child, "SIGKILL");
    await expectAllRules(second);

    // A suspended Redis accepts connections and never responds, and a terminated one refuses them.
    redis.kill("SIGSTOP");
    await declareRules(second, "discount");
    await expectAllRules(second);
    redis.kill("SIGCONT");
    await stopProcess(redis, "SIGTERM");
    await declareRules(second, "password");
    await expectAllRules(second);
    // This replica starts during the outage, so it writes a conversation that it could not load.
    const third = await startReplica();
    await declareRules(third, "birthday");

    redis = await startRedis();
    const exitCodes = await Promise.all([second, third].map(({ child }) => stopProcess(child, "SIGTERM")));
    expect(exitCodes).toEqual([0, 0]);
    await expectAllRules(await startReplica());
  },
);
