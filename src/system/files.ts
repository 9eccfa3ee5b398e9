import { existsSync, readFileSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { getSystemErrorMap } from "node:util";
import { ConstraintGuardError, getErrorMessage } from "../errors.ts";
import { decodeText } from "./decode.ts";
import { makeDirectory } from "./make-directory.ts";

/** The size limit for a file that is read into memory. Transcripts are streamed and have no size limit. */
export const MAX_DOCUMENT_BYTES: number = 64 * 1024 * 1024;

export function createReadError(file: string, cause: unknown): ConstraintGuardError {
  const reason = getSystemErrorMap().get((cause as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? getErrorMessage(cause);
  return new ConstraintGuardError("unreadable", `cannot read ${file}: ${reason}`, { cause });
}

export function readTextFile(file: string): string {
  let bytes: Uint8Array | undefined;
  try {
    if (statSync(file).size <= MAX_DOCUMENT_BYTES) bytes = readFileSync(file);
  } catch (cause) {
    throw createReadError(file, cause);
  }
  if (!bytes) throw createSizeLimitError(file);
  return decodeText(bytes, file);
}

export function createSizeLimitError(sourceName: string): ConstraintGuardError {
  return new ConstraintGuardError(
    "limit",
    `${sourceName} is over the limit of ${MAX_DOCUMENT_BYTES / 2 ** 20} MiB for a document.`,
  );
}

/**
 * Writes `content` to a temporary file and renames it to `file`, so that a crash or a full disk leaves the previous
 * content intact. A symlink is followed, and existing permissions are preserved unless `mode` is set.
 */
export function writeFileAtomic(file: string, content: string, mode?: number): void {
  const exists = existsSync(file);
  // A device or a pipe is written directly, because `renameSync` would replace it with a regular file.
  if (exists && !statSync(file).isFile()) {
    writeFileSync(file, content);
    return;
  }
  const target = exists ? realpathSync(file) : file;
  const temporaryFile = `${target}.${process.pid}.tmp`;
  makeDirectory(dirname(target), mode === 0o600 ? 0o700 : undefined);
  try {
    writeFileSync(temporaryFile, content, { mode: mode ?? (exists ? statSync(target).mode : undefined) });
    renameSync(temporaryFile, target);
  } finally {
    rmSync(temporaryFile, { force: true });
  }
}
