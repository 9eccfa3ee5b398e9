import { ConstraintGuardError } from "../errors.ts";
import type { Project } from "../project/project.ts";
import { type Contract, NAMED_PATH_REASON } from "../scope/contract.ts";
import { isSpecificTask } from "../scope/inference/description.ts";
import { inferScope, type Task } from "../scope/inference/infer.ts";
import { locateTaskFiles } from "../scope/inference/locate.ts";
import { getFileName } from "../scope/inference/paths.ts";
import { Repository } from "../scope/inference/repository.ts";
import { SECRET_FILE_PATTERNS } from "../scope/inference/secrets.ts";
import { inferTaskType, type TaskType } from "../scope/inference/task-type.ts";
import { ZoneClassifier } from "../scope/zones.ts";
import { VERSION } from "../version.ts";
import { getCurrentBranch, isTrunkBranch, readGitHistory } from "./git-history.ts";
import type { LearnedPath } from "./learning.ts";
import type { PathArgument } from "./path-argument.ts";
import { createFileReader, listProjectFiles } from "./project-files.ts";

export interface TaskRequest {
  named: PathArgument[];
  description?: string;
  type?: TaskType;
  learned: LearnedPath[];
}

const MAX_ID_WORD_COUNT = 8;
const MAX_ID_LENGTH = 60;
/** These task types have conventional paths in every project, so they require no seed file. */
const TYPES_WITH_DEFAULT_PATHS: TaskType[] = ["docs", "chore", "ci"];

/** Infers a contract for `request` from the files and the git history of `project`. It writes no file. */
export function draftContract(project: Project, request: TaskRequest, onWarning: (message: string) => void): Contract {
  const { root, workspace, policy } = project;
  const branch = getCurrentBranch(root);
  const taskBranch = branch !== undefined && !isTrunkBranch(branch) ? branch : undefined;
  const description = request.description ?? (request.named.length === 0 ? taskBranch : undefined);
  const type =
    request.type ??
    [description, taskBranch].map((text) => inferTaskType(text ?? "")).find((type) => type !== "unknown") ??
    "unknown";
  if (request.named.length === 0 && !description?.trim() && !TYPES_WITH_DEFAULT_PATHS.includes(type)) {
    throw new ConstraintGuardError("invalid_input", 'no task is specified: pass --files PATH… or --task "TEXT"');
  }

  const zones = new ZoneClassifier(
    { protectedPaths: [...SECRET_FILE_PATTERNS], excludedPaths: ["node_modules/**", ".git/**"] },
    policy.scope,
    workspace,
  );
  const getZone = (path: string): string => zones.classifyPath(`${workspace.root}/${path}`)?.zone ?? "allowed";
  const isAllowedPath = (path: string): boolean => getZone(path) === "allowed";
  const filterAllowedPaths = <T extends { path: string }>(candidates: T[]): T[] => {
    for (const { path } of candidates)
      if (!isAllowedPath(path)) onWarning(`${path} is ${getZone(path)}, so it is not added to the scope`);
    return candidates.filter(({ path }) => isAllowedPath(path));
  };
  const repository = new Repository(listProjectFiles(root), readGitHistory(root));
  const needsDescription = request.named.length === 0 && !TYPES_WITH_DEFAULT_PATHS.includes(type);
  if (needsDescription && !isSpecificTask(repository, description ?? "")) {
    throw new ConstraintGuardError(
      "invalid_input",
      `the task ${JSON.stringify(description?.slice(0, MAX_ID_LENGTH))} does not say what changes, so no contract was written. Name the feature or component in --task, or pass --files PATH…`,
    );
  }
  const readFilePrefix = createFileReader(root);
  const explicitPaths = filterAllowedPaths(request.named);
  const files =
    request.named.length > 0
      ? explicitPaths.flatMap(({ path, kind }) => (kind === "file" ? { path, reason: NAMED_PATH_REASON } : []))
      : filterAllowedPaths(locateTaskFiles(repository, description ?? "", type, readFilePrefix, isAllowedPath));
  const patterns = explicitPaths.flatMap(({ pattern, kind }) =>
    kind === "file" ? [] : { pattern, reason: NAMED_PATH_REASON },
  );
  if (files.length + patterns.length === 0 && !TYPES_WITH_DEFAULT_PATHS.includes(type)) {
    const problem =
      request.named.length > 0 ? "none of the specified paths is writable" : "no file in the project matches the task";
    throw new ConstraintGuardError(
      "invalid_input",
      `${problem}. Specify the files that it changes with --files; they need not exist yet.`,
    );
  }

  const learned = request.learned.flatMap(({ path, type: learnedType, active, tasks }) => {
    const kind = learnedType === "any" || learnedType === "unknown" ? "" : `${learnedType} `;
    const applies = active && (learnedType === "any" || learnedType === type);
    return applies ? { path, reason: `learned: ${tasks} earlier ${kind}tasks needed it` } : [];
  });
  const task: Task = { type, files, patterns, learned, protectedPaths: policy.scope?.protectedPaths };
  return {
    version: 1,
    taskId: createTaskId(
      type,
      description ?? taskBranch ?? getFileName(explicitPaths[0]?.path ?? "").replace(/(?<=.)\..*/s, ""),
    ),
    generatedAt: Date.now(),
    generatedBy: `constraintguard ${VERSION}`,
    inferred: true,
    branch,
    ...inferScope(repository, task, readFilePrefix),
  };
}

/** The id starts with `type`, because `getLearnedPaths` derives the task type from the id. */
function createTaskId(type: TaskType, text: string): string {
  const words = text.toLowerCase().match(/[\p{L}\p{M}\d]+/gu) ?? [];
  const prefix = type === "unknown" ? "task" : type;
  const idWords = words.slice(words[0] === prefix ? 1 : 0).slice(0, MAX_ID_WORD_COUNT);
  return [...[prefix, ...idWords].join("-")].slice(0, MAX_ID_LENGTH).join("");
}
