import {
  discardBlankText,
  extractElements,
  sliceBetweenDelimiters,
  stripSlashCommand,
} from "../../transcripts/markup.ts";

/** A message that starts with one of these tags contains no operator text, even after the closing tag. */
const NON_OPERATOR_TAG =
  /^\s*<(?:task-notification|(?:local-command|bash)-[a-z]+|(?:teammate|agent|cross-session)-message|channel|tick|scheduled-task|user-prompt-submit-hook|session-start-hook|post-tool-use-hook)[ >]/;
const HARNESS_MESSAGE =
  /^\s*(?:\[Request interrupted by user|Caveat: The messages below were generated|(?:Subagent)?Stop hook feedback:|Operation stopped by hook|Base directory for this skill:|Tool loaded\.\s*$|\[Image(?: source|: )|\{"task_id"|<<autonomous-loop|The user wants to clarify these questions\.|Unknown (?:skill|(?:slash )?command): |This session is being continued from a previous conversation|(?:UserPromptSubmit|TeammateIdle|TaskCompleted) (?:hook feedback:|operation blocked by hook))/;
/** Precedes a plan that the model wrote and the operator approved. */
const PLAN_PREFIX = "Implement the following plan:";
const PLAN_FEEDBACK_PREFIX = "\nUser feedback on this plan: ";
const INJECTED_ELEMENT =
  /<(system-reminder|system_instruction|ide_[a-z_]{1,30}|pasted_content|task-notification)(?: [^<>]{0,500})?>/g;

/** Returns the part of `prompt` that the operator wrote, or "" if there is none. Pasted text is excluded. */
export function extractOperatorText(prompt: string): string {
  if (NON_OPERATOR_TAG.test(prompt) || HARNESS_MESSAGE.test(prompt)) return "";
  if (isApprovedPlan(prompt)) {
    const index = prompt.lastIndexOf(PLAN_FEEDBACK_PREFIX);
    return index < 0 ? "" : extractOperatorText(prompt.slice(index + PLAN_FEEDBACK_PREFIX.length));
  }
  const { rest } = extractElements(prompt, INJECTED_ELEMENT);
  if (NON_OPERATOR_TAG.test(rest)) return "";
  if (!isSlashCommand(rest)) {
    return discardBlankText(
      stripSlashCommand(sliceBetweenDelimiters(rest, "<user-memory-input>", "</user-memory-input>") ?? rest),
    );
  }
  const name = sliceBetweenDelimiters(rest, "<command-name>", "</command-name>")?.replace(/^\//, "");
  const commandArguments = sliceBetweenDelimiters(rest, "<command-args>", "</command-args>") ?? "";
  return discardBlankText(stripSlashCommand(`/${name} ${commandArguments}`));
}

/** Returns the heading of an approved plan, a slash command that the agent receives with its arguments, or else "". */
export function extractRequestTitle(text: string): string {
  if (isApprovedPlan(text)) return /^#{1,3} +(?:Plan: )?(.+)/m.exec(text)?.[1] ?? "";
  const name = isSlashCommand(text) && sliceBetweenDelimiters(text, "<command-name>", "</command-name>");
  if (!name) return "";
  const command = `/${name.replace(/^\//, "")}`;
  const isLocalCommand = stripSlashCommand(`${command} argument`) === "";
  return isLocalCommand ? "" : `${command} ${extractOperatorText(text)}`;
}

/** Whether `text` is the prompt that Claude Code sends when the operator approves a plan and clears the context. */
export function isApprovedPlan(text: string): boolean {
  return text.startsWith(PLAN_PREFIX);
}

/** Whether `text` is the transcript representation of a slash command. */
export function isSlashCommand(text: string): boolean {
  return /^\s*<command-(?:name|message)>/.test(text);
}
