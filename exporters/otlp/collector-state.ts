/**
 * Stores what each collector responded, in one file that all senders share. The file holds no header and no URL
 * credential. A failure to read or write it never fails an export.
 */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../src/system/files.ts";
import { formatUrlForDisplay, getCollectorId } from "../../src/system/user-config.ts";
import { formatCount } from "../../src/util/format.ts";
import { runIgnoringErrors } from "../../src/util/try.ts";
import type { Destination, Signal } from "../destination.ts";
import { computeHash } from "./recorded-spans.ts";

/** The property names are keys of `cg status --json`. */
export interface Rejection {
  endpoint: string;
  signal: Signal;
  /** The number of spans or data points that the collector discarded. */
  count: number;
  /** The status and the sanitized message of the latest rejection. */
  message: string;
  time: string;
  /** True if the collector has accepted a whole request of `signal` since `time`. */
  recovered: boolean;
}

interface CollectorState {
  /** The epoch time in milliseconds before which no request may be sent. */
  retryTime?: number;
  rejections?: Partial<Record<Signal, Rejection>>;
}

const STATE_VERSION = 1;
const REJECTION_RETENTION_MS = 7 * 86_400_000;

/** Holds the retry times of this process, because the state directory of an application can be read-only. */
const retryTimesByFile = new Map<string, number>();

const getStateFile = ({ stateDirectory, url }: Destination): string =>
  join(stateDirectory, "collectors", `${computeHash(getCollectorId(url), 16)}.json`);

function readStateFile(file: string): CollectorState {
  const state = runIgnoringErrors(() => JSON.parse(readFileSync(file, "utf8")));
  return state?.version === STATE_VERSION ? state : {};
}

function updateState(
  destination: Destination,
  getChanges: (state: CollectorState) => CollectorState | undefined,
): void {
  const file = getStateFile(destination);
  const state = readStateFile(file);
  const changes = getChanges(state);
  if (!changes) return;
  runIgnoringErrors(() =>
    writeFileAtomic(file, JSON.stringify({ version: STATE_VERSION, ...state, ...changes }), 0o600),
  );
}

const isRecentRejection = ({ time }: Rejection): boolean => Date.now() - Date.parse(time) < REJECTION_RETENTION_MS;

/** Returns the time until which the collector's `Retry-After` forbids requests, or undefined if it has passed. */
export function getRetryTime(destination: Destination): number | undefined {
  const file = getStateFile(destination);
  const retryTime = Math.max(readStateFile(file).retryTime ?? 0, retryTimesByFile.get(file) ?? 0);
  return retryTime > Date.now() ? retryTime : undefined;
}

export function recordRetryTime(destination: Destination, retryTime: number): void {
  retryTimesByFile.set(getStateFile(destination), retryTime);
  updateState(destination, (state) => ({ retryTime: Math.max(retryTime, state.retryTime ?? 0) }));
}

export function recordRejection(destination: Destination, signal: Signal, count: number, message: string): void {
  updateState(destination, ({ rejections }) => {
    const previous = rejections?.[signal];
    const rejection: Rejection = {
      endpoint: formatUrlForDisplay(destination.url),
      signal,
      count: count + (previous && isRecentRejection(previous) ? previous.count : 0),
      message,
      time: new Date().toISOString(),
      recovered: false,
    };
    return { rejections: { ...rejections, [signal]: rejection } };
  });
}

export function recordAcceptance(destination: Destination, signal: Signal): void {
  updateState(destination, ({ rejections }) => {
    const previous = rejections?.[signal];
    if (!previous || previous.recovered) return undefined;
    return {
      rejections: { ...rejections, [signal]: previous.count > 0 ? { ...previous, recovered: true } : undefined },
    };
  });
}

/** Returns the rejections of all collectors whose latest rejection is within `REJECTION_RETENTION_MS`. */
export function listRejections(stateDirectory: string): Rejection[] {
  const directory = join(stateDirectory, "collectors");
  return (runIgnoringErrors(() => readdirSync(directory)) ?? [])
    .filter((name) => name.endsWith(".json"))
    .flatMap((name) => Object.values(readStateFile(join(directory, name)).rejections ?? {}))
    .filter(isRecentRejection);
}

export function formatRejection({ endpoint, signal, count, message, time, recovered }: Rejection): string {
  const items = count === 0 ? "a request" : formatCount(count, signal === "traces" ? "span" : "metric data point");
  const recoveryNote = recovered ? " (it has accepted a request since)" : "";
  return `${endpoint} rejected ${items}, last at ${time.slice(0, 16).replace("T", " ")} UTC${recoveryNote}: ${message}`;
}
