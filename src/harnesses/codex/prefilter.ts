import { createSubstringPattern, matchesPatternAt } from "../../transcripts/transcript-format.ts";
import { QUESTION_TOOL_NAME } from "./answers.ts";

const ENVELOPE = String.raw`\{(?:"timestamp":"[^"\n]*",)?(?:"ordinal":\d+,)?"type":"`;
const PAYLOAD = String.raw`","payload":\{"type":"`;
const MESSAGE_ROLE = String.raw`message",(?:"id":"[^"\n]*",)?"role":"`;

const DUPLICATE_RECORD = new RegExp(
  `${ENVELOPE}(?:world_state"|event_msg${PAYLOAD}(?:agent_|user_message|(?:exec_command|patch_apply|mcp_tool_call)_end","call_id":"call_))`,
  "y",
);
const RULE_FREE_ITEM = [
  `(?:reasoning|function_call_output|custom_tool_call|custom_tool_call_output)"`,
  String.raw`function_call",(?:"id":"[^"\n]*",)?"name":"(?!${QUESTION_TOOL_NAME}")[\w.-]+"`,
  `${MESSAGE_ROLE}assistant"`,
].join("|");
const RULE_FREE_TYPE = [
  String.raw`event_msg${PAYLOAD}(?!thread_rolled_back")\w+"`,
  `(?:world_state|turn_context|token_usage_record|compacted)"`,
  `(?:response_item${PAYLOAD})?(?:${RULE_FREE_ITEM})`,
].join("|");
const RULE_FREE_RECORD = new RegExp(`${ENVELOPE}(?:${RULE_FREE_TYPE})|\\{"record_type"`, "y");
const FORK_REFERENCE = createSubstringPattern("forked_from_id");
const DEVELOPER_INSTRUCTIONS = createSubstringPattern(".developer_instructions");
const SESSION_META_RECORD = new RegExp(`${ENVELOPE}session_meta"`, "y");
const DEVELOPER_MESSAGE_RECORD = new RegExp(`${ENVELOPE}response_item${PAYLOAD}${MESSAGE_ROLE}developer"`, "y");

/** Whether the record at `text[start..end)` only duplicates another record for the terminal UI or for a resume. */
export function isDuplicateRecord(text: string, start: number, end: number): boolean {
  if (matchesPatternAt(SESSION_META_RECORD, text, start)) return !FORK_REFERENCE.test(text.slice(start, end));
  return matchesPatternAt(DUPLICATE_RECORD, text, start);
}

export function containsNoRules(text: string, start: number, end: number): boolean {
  if (matchesPatternAt(RULE_FREE_RECORD, text, start) || isDuplicateRecord(text, start, end)) return true;
  return (
    matchesPatternAt(DEVELOPER_MESSAGE_RECORD, text, start) && !DEVELOPER_INSTRUCTIONS.test(text.slice(start, end))
  );
}
