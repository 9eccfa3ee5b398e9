import { parentPort, type Worker } from "node:worker_threads";
import { reportReadProgress, setReadProgressListener } from "../../transcripts/read-progress.ts";

/** Each thread takes the next task by incrementing `nextIndex[0]`, so a busy main thread delays no worker. */
interface TaskQueue<Task> {
  tasks: Task[];
  nextIndex: Int32Array;
}

type WorkerMessage<Result> =
  { type: "result"; index: number; result: Result } | { type: "progress"; file: string; offset: number };

/** A worker reports its progress at most once in this interval. */
const PROGRESS_INTERVAL_MS = 100;

/** Runs tasks on the main thread and on workers that have called `serveTasks`. */
export class ThreadPool<Task, Result> implements Disposable {
  readonly #workers = new Set<Worker>();
  #results = new Map<number, Result>();
  #hasLostWorker = false;
  #onChange: (() => void) | undefined;

  addWorker(worker: Worker): void {
    this.#workers.add(worker);
    worker.on("message", (message: WorkerMessage<Result>) => {
      if (message.type === "progress") return reportReadProgress(message.file, message.offset);
      if (!this.#hasLostWorker) this.#results.set(message.index, message.result);
      this.#onChange?.();
    });
    // An `exit` event follows, after which the main thread repeats the task, so a failed worker only costs time.
    worker.on("error", () => {});
    worker.on("exit", () => {
      this.#hasLostWorker = true;
      this[Symbol.dispose]();
      this.#onChange?.();
    });
  }

  /** Returns the result of each task, in the order of `tasks`. `runTask` runs a task on the main thread. */
  async runTasks(tasks: Task[], runTask: (task: Task) => Promise<Result>): Promise<Result[]> {
    const results = new Map<number, Result>();
    this.#results = results;
    const queue = { tasks, nextIndex: new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)) };
    for (const worker of this.#workers) worker.postMessage(queue);
    await drainQueue(queue, runTask, (index, result) => results.set(index, result));
    while (results.size < tasks.length && !this.#hasLostWorker)
      await new Promise<void>((resolve) => (this.#onChange = resolve));
    const orderedResults: Result[] = [];
    for (const [index, task] of tasks.entries()) orderedResults.push(results.get(index) ?? (await runTask(task)));
    return orderedResults;
  }

  [Symbol.dispose](): void {
    for (const worker of this.#workers) void worker.terminate();
    this.#workers.clear();
  }
}

/** Makes the current worker thread run the tasks of its `ThreadPool` with `runTask`. */
export function serveTasks<Task, Result>(runTask: (task: Task) => Promise<Result>): void {
  const postMessage = (message: WorkerMessage<Result>): void => parentPort?.postMessage(message);
  let nextProgressTime = 0;
  const pendingOffsets = new Map<string, number>();
  setReadProgressListener((file, offset) => {
    pendingOffsets.set(file, offset);
    if (performance.now() < nextProgressTime) return;
    nextProgressTime = performance.now() + PROGRESS_INTERVAL_MS;
    for (const [file, offset] of pendingOffsets) postMessage({ type: "progress", file, offset });
    pendingOffsets.clear();
  });
  let lastDrain = Promise.resolve();
  parentPort?.on("message", (queue: TaskQueue<Task>) => {
    lastDrain = lastDrain.then(() =>
      drainQueue(queue, runTask, (index, result) => postMessage({ type: "result", index, result })),
    );
  });
}

async function drainQueue<Task, Result>(
  { tasks, nextIndex }: TaskQueue<Task>,
  runTask: (task: Task) => Promise<Result>,
  onResult: (index: number, result: Result) => void,
): Promise<void> {
  for (let index = Atomics.add(nextIndex, 0, 1); index < tasks.length; index = Atomics.add(nextIndex, 0, 1)) {
    onResult(index, await runTask(tasks[index] as Task));
    // The event loop delivers messages and signals between tasks.
    await new Promise(setImmediate);
  }
}
