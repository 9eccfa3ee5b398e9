import { discardBlankText, extractElements, sliceBetweenDelimiters } from "../../transcripts/markup.ts";
import { isPlanApproval } from "./plan.ts";

/** Matches the tags that enclose the messages Codex generates with the `user` role. */
const HARNESS_TAG =
  /^\s*<\/?(?:environment_context|user_instructions|user_shell_command|user_action|turn_aborted|subagent_notification|hook_prompt|skill|image|goal_context|codex_[a-z_]+|recommended_plugins|realtime_delegation|heartbeat|automation|external_[a-z_]+)[ >]/i;
const HARNESS_MESSAGE =
  /^(?:Warning: (?:apply_patch was requested|The maximum number of unified exec|Your account was flagged)|You were originally given instructions from a user over)/;
const RULE_FILE_HEADING = /^# AGENTS\.md instructions(?: for (.+))?\r?\n/;
const SUMMARY_PREAMBLE = /^Another language model started to solve this problem[^\n]*\n?/;
/** Editor extensions insert the open files and the selection before the request. */
const EDITOR_CONTEXT = /^\s*# (?:Context from my IDE setup|Files mentioned by the user|Selected text|Diff comments)/;
const REQUEST_HEADING = /^## My request(?: for Codex)?:\s*/m;

/** Whether a client submitted `text`, one text part of a user message, as opposed to Codex adding it as context. */
export function isSubmittedText(text: string): boolean {
  return ![HARNESS_TAG, HARNESS_MESSAGE, RULE_FILE_HEADING, SUMMARY_PREAMBLE].some((pattern) => pattern.test(text));
}

/** Returns the part of `prompt`, one text part of a user message, that the operator wrote, or "" if there is none. */
export function extractOperatorText(prompt: string): string {
  if (!isSubmittedText(prompt) || isPlanApproval(prompt)) return "";
  const request = EDITOR_CONTEXT.test(prompt) ? (prompt.split(REQUEST_HEADING).slice(1).at(-1) ?? "") : prompt;
  return discardBlankText(
    extractElements(request, /<(environment_context|in-app-browser-context)(?: [^<>]{0,200})?>/g).rest,
  );
}

/** Returns the AGENTS.md file that is embedded in `text`, one text part of a user message, if there is one. */
export function extractRuleFile(text: string): { source: string; text: string } | undefined {
  const heading = RULE_FILE_HEADING.exec(text);
  if (!heading && !text.startsWith("<user_instructions>")) return undefined;
  const tag = heading ? "INSTRUCTIONS" : "user_instructions";
  const body = sliceBetweenDelimiters(text, `<${tag}>`, `</${tag}>`) ?? text.slice(heading?.[0].length);
  const directory = heading?.[1];
  return {
    source: directory ? `${directory}${directory.includes("\\") ? "\\" : "/"}AGENTS.md` : "AGENTS.md",
    text: body.replace(heading ? /^\r?\n/ : /^\s*\n/, "").replace(/^These AGENTS\.md instructions replace .*\s*/, ""),
  };
}

export function stripSummaryPreamble(summary: string): string {
  return summary.replace(SUMMARY_PREAMBLE, "");
}
