import { statSync } from "node:fs";
import { resolve } from "node:path";
import { ConstraintGuardError } from "../errors.ts";
import { createDirectoryPattern } from "../scope/inference/task-type-patterns.ts";
import { createLiteralPattern } from "../tool-calls/path-patterns.ts";
import { getPathWithin, joinPath, resolvePath, resolveRealPath, type Workspace } from "../tool-calls/workspace.ts";
import { runIgnoringErrors } from "../util/try.ts";

export interface PathArgument {
  /** The path relative to the project root. */
  path: string;
  kind: "file" | "directory" | "glob";
  pattern: string;
}

/** Resolves the command-line `argument` against `cwd` as a file, a directory or a glob. The path need not exist. */
export function parsePathArgument(argument: string, cwd: string, workspace: Workspace): PathArgument {
  const throwArgumentError = (problem: string): never => {
    throw new ConstraintGuardError("invalid_input", `"${argument}" ${problem}`);
  };
  if (argument.trim() === "") throwArgumentError("is not a path");
  const absolutePath = resolveRealPath(
    joinPath(argument, resolvePath(resolve(cwd), "", workspace), workspace),
    workspace,
  );
  const path =
    getPathWithin(absolutePath, workspace.root, workspace) ??
    throwArgumentError(`is outside the project, ${workspace.root}`);
  if (path === "") return { path, kind: "directory", pattern: "**" };
  const stats = runIgnoringErrors(() => statSync(absolutePath));
  if (stats?.isDirectory() || /[/\\]$/.test(argument))
    return { path, kind: "directory", pattern: createDirectoryPattern(path) };
  // Square brackets alone do not indicate a glob, because they are more common in route file names such as `[id].tsx`.
  if (!stats && /[*?]|\{.*,/.test(path))
    return { path, kind: "glob", pattern: path.includes("/") ? path : `./${path}` };
  return { path, kind: "file", pattern: createLiteralPattern(path) };
}
