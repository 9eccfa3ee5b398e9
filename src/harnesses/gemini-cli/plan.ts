/** Finds the paths of an approved plan. The plan tool only names a file, which the model wrote in earlier calls. */
import { extractPlanPaths, MAX_PLAN_PATH_COUNT } from "../../scope/plan-paths.ts";
import { getBaseName } from "../../tool-calls/workspace.ts";
import { type JsonObject, toJsonObject, toOptionalString } from "../../util/json-fields.ts";

/** The latest plan file that the model wrote. The property names are stored in transcript cursors. */
export interface PlanDraft {
  fileName: string;
  paths: string[];
}

const APPROVAL = /^Plan approved\.[\s\S]{0,500}?plan is stored at: (.+)/;
/** In plan mode, a bare file name refers to the plans directory. */
const PLAN_FILE = /(?:^|^(?:.*\/)?plans\/)[^/]+\.md$/;

/** Returns `draft` after the completed `call`. */
export function updatePlanDraft(draft: PlanDraft | undefined, { name, args }: JsonObject): PlanDraft | undefined {
  if (name !== "write_file" && name !== "replace") return draft;
  const { file_path: file, content, new_string: replacement } = toJsonObject(args);
  const path = toOptionalString(file)?.replaceAll("\\", "/") ?? "";
  if (!PLAN_FILE.test(path)) return draft;
  const fileName = getBaseName(path);
  const earlierPaths = name === "replace" && draft?.fileName === fileName ? draft.paths : [];
  const paths = new Set([...earlierPaths, ...extractPlanPaths(toOptionalString(content ?? replacement) ?? "")]);
  return { fileName, paths: [...paths].slice(0, MAX_PLAN_PATH_COUNT) };
}

/** Returns the paths of the plan that the result `output` of the tool `name` approves, or undefined if it approves none. */
export function getApprovedPaths(draft: PlanDraft | undefined, name: unknown, output: string): string[] | undefined {
  const file = name === "exit_plan_mode" ? APPROVAL.exec(output)?.[1] : undefined;
  if (file === undefined) return undefined;
  return draft?.fileName === getBaseName(file.replaceAll("\\", "/")) ? draft.paths : [];
}
