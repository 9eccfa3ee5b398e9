import { existsSync, lstatSync, rmSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { ConstraintGuardError } from "../errors.ts";
import { type Project, validateContract } from "../project/project.ts";
import { CONTRACT_FILES } from "../project/project-root.ts";
import type { Contract } from "../scope/contract.ts";
import { readTextFile, writeFileAtomic } from "../system/files.ts";
import { formatJsonFile } from "../system/json-edits.ts";

function getContractPaths(root: string): string[] {
  return CONTRACT_FILES.map((name) => join(root, name));
}

/**
 * Writes `contract` under `root` and returns the file path. A .gitignore is created in the contract's directory, so the
 * project's .gitignore needs no change.
 */
export function writeContract(root: string, contract: Contract): string {
  const file = getContractPaths(root)[0] as string;
  const ignoreFile = join(dirname(file), ".gitignore");
  validateContract(contract, "the new contract");
  if (!existsSync(ignoreFile)) writeFileAtomic(ignoreFile, "*\n");
  writeContractFile(file, contract);
  return file;
}

/**
 * Overwrites the active contract file with `contract`. A worktree that uses the contract of the main checkout gets a
 * separate copy.
 */
export function updateContract({ root, contractFile }: Project, contract: Contract): void {
  if (contractFile === undefined || !getContractPaths(root).includes(contractFile)) writeContract(root, contract);
  else writeContractFile(contractFile, validateContract(contract, contractFile), readTextFile(contractFile));
}

/**
 * Deletes all contract files under `root`, so that one with lower precedence does not become active, and returns their
 * relative paths.
 */
export function removeContracts({ root, contractFile }: Project): string[] {
  const existingFiles = getContractPaths(root).filter((file) => lstatSync(file, { throwIfNoEntry: false }));
  if (existingFiles.length === 0 && contractFile !== undefined) {
    const message = `${contractFile} belongs to the main checkout. Clear it there, or run \`cg scope init\` for this worktree.`;
    throw new ConstraintGuardError("invalid_input", message);
  }
  for (const file of existingFiles) rmSync(file);
  return existingFiles.map((file) => relative(root, file).replaceAll(sep, "/"));
}

function writeContractFile(file: string, contract: Contract, previousText?: string): void {
  // A symlink is deleted first, so that one from a cloned repository cannot redirect the write.
  if (lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()) rmSync(file);
  writeFileAtomic(file, formatJsonFile(contract, previousText));
}
