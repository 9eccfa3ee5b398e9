import { removeOptionLabels, sliceBetweenDelimiters } from "../../transcripts/markup.ts";
import { parseJsonObject, toArray, toJsonObject, toOptionalString } from "../../util/json-fields.ts";

const PLAN_FEEDBACK_PREFIX = "Plan rejected. User feedback: ";
const YES_NO_OPTIONS = [{ label: "Yes" }, { label: "No" }];

/**
 * Returns the text that the operator typed in the dialog of the tool `name`, or "" if there is none. `input` and
 * `output` are the arguments and the result text of the call.
 */
export function extractDialogText(name: unknown, input: unknown, output: string): string {
  if (name === "exit_plan_mode" && output.startsWith(PLAN_FEEDBACK_PREFIX))
    return sliceBetweenDelimiters(output, PLAN_FEEDBACK_PREFIX, "\n\nThe plan is stored at: ") ?? "";
  if (name !== "ask_user") return "";
  const answersByIndex = toJsonObject(parseJsonObject(output)?.answers);
  return toArray(toJsonObject(input).questions)
    .map(toJsonObject)
    .map(({ type, options }, index) =>
      removeOptionLabels(toOptionalString(answersByIndex[index]) ?? "", type === "yesno" ? YES_NO_OPTIONS : options),
    )
    .filter(Boolean)
    .join("\n\n");
}
