/** The entry point of an audit worker thread, whose `workerData` is the `BatchSettings`. */
import { workerData } from "node:worker_threads";
import type { GroupTask } from "./batch-data.ts";
import { GroupAuditor } from "./group-auditor.ts";
import { serveTasks } from "./thread-pool.ts";

const auditor = new GroupAuditor(workerData, true);
serveTasks((task: GroupTask) => auditor.auditGroup(task));
