import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { expect, test } from "vitest";
import { auditBatch } from "../../src/audit/batch/audit-batch.ts";
import { GroupAuditor } from "../../src/audit/batch/group-auditor.ts";
import { ThreadPool } from "../../src/audit/batch/thread-pool.ts";
import { expandTranscriptPaths } from "../../src/transcripts/discover.ts";
import {
  createTemporaryDirectory,
  executable,
  runCli,
  sharedDataDirectory,
  skipSharedDataTests,
} from "../support/cli.ts";
import { createSession, createSessionDirectory } from "./batch-fixture.ts";

/** Runs `tasks` on `worker`, except the first one, at which the main thread waits for `eventName` from `worker`. */
async function runOnWorker<Task, Result>(
  worker: Worker,
  eventName: "message" | "exit",
  tasks: Task[],
  runTask: (task: Task) => Promise<Result>,
) {
  using pool = new ThreadPool<Task, Result>();
  pool.addWorker(worker);
  const event = new Promise((resolve) => worker.once(eventName, resolve));
  const mainThreadTasks: Task[] = [];
  const results = await pool.runTasks(tasks, async (task) => {
    mainThreadTasks.push(task);
    await event;
    return runTask(task);
  });
  return { results, mainThreadTasks };
}

test("the executable serves as a worker, with the result of the main thread", async () => {
  const settings = { files: expandTranscriptPaths([createSessionDirectory().directory]), timeline: "full" } as const;
  const env = { CG_HOME: createTemporaryDirectory() };
  const worker = new Worker(executable, { argv: ["audit"], workerData: settings, env });
  const tasks = settings.files.slice(-2).map((file) => ({ files: [file], copyIndexes: [[]] }));
  const auditor = new GroupAuditor(settings);
  const { results, mainThreadTasks } = await runOnWorker(worker, "message", tasks, (task) => auditor.auditGroup(task));
  expect(mainThreadTasks).toEqual([tasks[0]]);
  expect(results[1]).toEqual(await auditor.auditGroup(tasks[1]));
});

test("the main thread repeats the task of a worker that crashed", async () => {
  const source = `require("node:worker_threads").parentPort.on("message", ({ nextIndex }) => {
    Atomics.add(nextIndex, 0, 1);
    throw new Error("out of memory");
  });`;
  const worker = new Worker(source, { eval: true });
  const { results, mainThreadTasks } = await runOnWorker(worker, "exit", [1, 2, 3], async (task) => task * 10);
  expect(results).toEqual([10, 20, 30]);
  expect(mainThreadTasks).toEqual([1, 3, 2]);
});

test("an auditor recognizes copies of the responses that another one has finished", async () => {
  const files = expandTranscriptPaths([createSessionDirectory().directory]);
  const [first, second] = [new GroupAuditor({ files }, true), new GroupAuditor({ files }, true)];
  await first.auditGroup({ files: [files[1]], copyIndexes: [] });
  // A full turn of the event loop delivers the message.
  await setImmediate();
  await setImmediate();
  expect(await second.auditGroup({ files: [files[2]], copyIndexes: [] })).toMatchObject([{ copyIndexes: [0, 1] }]);
});

test("a response counts in the first file of the run, even if a later one was audited before it", async () => {
  const { directory, writeTranscript, project, steps } = createSessionDirectory();
  // The subagent is audited with its parent, but it is last in the run.
  writeTranscript("e.jsonl", createSession("e", project, steps, { responsePrefix: "x" }));
  const results = await auditBatch({ files: expandTranscriptPaths([directory]) });
  expect(results.map(([, result]) => result?.audit?.model_calls)).toEqual([2, 1, 2, 2, 0]);
});

test.skipIf(skipSharedDataTests)(
  "real sessions give the same output on one thread and on three",
  { tags: ["integration"] },
  async () => {
    const directory = join(sharedDataDirectory, "public/transcripts");
    const runAudit = (jobs: string) => runCli(["audit", directory, "--json", "--no-cache", "--jobs", jobs]);
    const [sequential, parallel] = await Promise.all([runAudit("1"), runAudit("3")]);
    expect(JSON.parse(sequential.stdout).sessions.length).toBeGreaterThan(20);
    expect(parallel).toEqual(sequential);
  },
);

test.each(["0", "1.5", "65"])("--jobs %s is rejected", async (value) => {
  expect((await runCli(["audit", "--jobs", value])).stderr).toContain("Expected an integer from 1 to 64");
});
