// Most frameworks flag neither a summary nor the request for one, so these patterns detect both from common phrases.
import { getEditedExcerpts } from "../../util/text-edits.ts";

const HISTORY = String.raw`(?:conversation|chat|dialog(?:ue)?|discussion|history|transcript|messages|session|thread|context|turns|exchanges?|so far|above|to date)\b`;
const EARLIER = "(?:previous|earlier|prior|older|past|compacted|condensed|summari[sz]ed|running)";
const SCAN_LENGTH = 300;

const SUMMARY_TITLE = [
  String.raw`(?:summary|recap)(?: (?:of|from)[^\n:.]{0,40}?)? ${HISTORY}`,
  String.raw`(?:${HISTORY}|${EARLIER})[ _-](?:summary|recap)\b`,
  String.raw`${EARLIER} (?:conversation|context|history|messages)(?=[^\n.]{0,20}[:\]])`,
].join("|");
const SUMMARY_TAG = "<(?:[a-z]{1,20}[_-]){0,2}(?:summary|state_snapshot)>";
const INTRODUCTION = "(?:(?:here(?: i|['’])s|this is|below is|the following is) (?:an?|the) (?:[a-z]{1,12} )?)?";

const SUMMARY_HEADING = new RegExp(
  String.raw`^\s{0,9}${SUMMARY_TAG}|^\W{0,9}(?:${INTRODUCTION}(?:${SUMMARY_TITLE})|this (?:session|conversation) is being continued|another (?:language )?model started)`,
  "i",
);
const BARE_SUMMARY_HEADING = new RegExp(
  String.raw`^\W{0,9}${INTRODUCTION}(?:(?:summary|recap)\b|(?:previously|so far)(?:\W{0,3}[:\]\n]|,? (?:the user|in (?:this|the|our) ${HISTORY})))`,
  "i",
);
const SUMMARY_SECTION = new RegExp(
  String.raw`^[^\w\n<]{0,9}(?:${INTRODUCTION}(?:${SUMMARY_TITLE})[^\n:.]{0,30}:|(${SUMMARY_TAG}))`,
  "im",
);

const REQUEST_VERB = String.raw`\b(?:write|create|generate|provide|give|produce|make|suggest|update|extend|come up with)\b[^\n.]{0,40}?`;
const AUXILIARY_REQUEST = new RegExp(
  [
    String.raw`(?:\b(?:summari[sz](?:e|es|ing)|recap|condense|compress|compact)|${REQUEST_VERB}\bsummary)\b[^\n.]{0,60}?${HISTORY}`,
    String.raw`${REQUEST_VERB}\b(?:${HISTORY}|updated|running) (?:summary|title)\b`,
    String.raw`(?:${REQUEST_VERB}\btitle|^\W{0,9}title)\b[^\n.]{0,60}?(?:${HISTORY}|\bfor:)`,
    String.raw`\byou are an? [^\n.]{0,40}?(?:summari[sz](?:er|ation)|title generator)`,
  ].join("|"),
  "i",
);
const AUXILIARY_KEYWORD = /\b(?:summari[sz]|summary\b|title\b|tl;?dr\b)/i;

const AUXILIARY_REQUEST_PREFIX = new RegExp(
  String.raw`^\W{0,9}(?:(?:please|now),? )?(?:summari[sz]e|${REQUEST_VERB}\b(?:summary|title))\b`,
  "i",
);
const NO_SUBJECT =
  /^(?: (?:of|for))?(?:(?: (?:this|these|it|all|the following|briefly|please)){0,3} ?(?:[:.\n]|$)| (?:what|everything|our|in)\b)/i;

const NARRATION =
  /^\W{0,9}(?:earlier|compacted|condensed|summari[sz]ed|memory|context|notes)[:\]]|\b(?:user|customer|assistant|agent|we|they) (?:[a-z]{2,20}ed|(?:is|are) [a-z]{2,20}ing|wants?|needs?|ha[sd]|have|was|were|said|told)\b|\b(?:was|were|ha(?:s|ve) been) [a-z]{2,20}ed\b/i;
const INSTRUCTION =
  /(?:^|[.!?:\n] ?)(?:you(?:r task| are| will)|please|classify|answer|reply|respond|return|output|translate|extract|(?:re)?write|rate|score|label|decide|determine|judge|check|name|say|pick|choose|is|does)\b/i;
const SUMMARY_LABEL = new RegExp(String.raw`[.!?] (?:(?:${SUMMARY_TITLE})[^\n:.]{0,30}|summary|recap):`, "i");

/**
 * Returns true if `text` describes past events and contains no instruction. It is applied only to system text, because
 * user messages often have this form and system prompts rarely do.
 */
export function isNarrativeText(text: string): boolean {
  const prefix = text.slice(0, SCAN_LENGTH);
  return NARRATION.test(prefix) && !INSTRUCTION.test(prefix);
}

/** Returns true if the system `text` is or contains a summary. `replies` are the replies of recent auxiliary calls. */
export function containsSystemSummary(text: string, replies: readonly string[]): boolean {
  return (
    hasSummaryPrefix(text, true) ||
    isNarrativeText(text) ||
    SUMMARY_LABEL.test(text) ||
    splitSystemText(text, replies).summary !== undefined
  );
}

/**
 * Returns true if `text` starts with a summary heading. A bare "Summary:" counts only if `hasRemovedHistory` is true,
 * because otherwise the user probably wrote it.
 */
export function hasSummaryPrefix(text: string, hasRemovedHistory: boolean): boolean {
  const prefix = text.slice(0, SCAN_LENGTH);
  return SUMMARY_HEADING.test(prefix) || (hasRemovedHistory && BARE_SUMMARY_HEADING.test(prefix));
}

/**
 * Returns true if `text` requests a summary or title of the conversation. Only its prefix and suffix are searched,
 * because the instruction precedes or follows the quoted history.
 */
export function isAuxiliaryRequest(text: string): boolean {
  return (
    AUXILIARY_REQUEST.test(text.slice(0, SCAN_LENGTH)) ||
    (text.length > SCAN_LENGTH && AUXILIARY_REQUEST.test(text.slice(-SCAN_LENGTH)))
  );
}

/** Returns true if `text` starts with a request for a summary or title of any subject, which may be a user's task. */
export function hasAuxiliaryPrefix(text: string): boolean {
  return AUXILIARY_REQUEST_PREFIX.test(text.slice(0, SCAN_LENGTH));
}

/**
 * Returns true if `text` starts with a summary or title request that names no subject. It matches "Summarize this:" but
 * not "Summarize the ticket".
 */
export function hasGenericAuxiliaryPrefix(text: string): boolean {
  const [request] = AUXILIARY_REQUEST_PREFIX.exec(text.slice(0, SCAN_LENGTH)) ?? [];
  return request !== undefined && NO_SUBJECT.test(text.slice(request.length, request.length + SCAN_LENGTH));
}

export function hasAuxiliaryKeyword(text: string): boolean {
  return AUXILIARY_KEYWORD.test(text.slice(0, SCAN_LENGTH));
}

const MIN_REPLY_LENGTH = 16;
const REPLY_SAMPLE_LENGTH = 120;

/** Returns true if `text` contains the start of one of `replies`, or one of `replies` contains the end of `text`. */
export function matchesAuxiliaryReply(text: string, replies: readonly string[]): boolean {
  return replies.some(
    (reply) =>
      reply.length >= MIN_REPLY_LENGTH &&
      (text.includes(reply.slice(0, REPLY_SAMPLE_LENGTH)) ||
        (text.length > REPLY_SAMPLE_LENGTH && reply.includes(text.slice(-REPLY_SAMPLE_LENGTH)))),
  );
}

/** No match of `SUMMARY_SECTION` is longer. */
const MAX_SECTION_HEADING_LENGTH = 200;
let lastTextWithoutSection = "";

/** A system prompt usually differs from the previous one in a few places at most, so only those are searched. */
function findSummarySection(text: string): RegExpExecArray | null {
  const excerpts = getEditedExcerpts(lastTextWithoutSection, text, MAX_SECTION_HEADING_LENGTH);
  const section = excerpts.some((excerpt) => SUMMARY_SECTION.test(excerpt)) ? SUMMARY_SECTION.exec(text) : null;
  if (!section && text.length > MAX_SECTION_HEADING_LENGTH) lastTextWithoutSection = text;
  return section;
}

/** Splits the system prompt `text` into the application's `instructions` and an embedded `summary`, if it has one. */
export function splitSystemText(text: string, replies: readonly string[]): { instructions: string; summary?: string } {
  const extractRange = (start: number, end: number): { instructions: string; summary: string } => ({
    instructions: text.slice(0, start) + text.slice(end),
    summary: text.slice(start, end),
  });
  const reply = replies.find((candidate) => candidate.length >= MIN_REPLY_LENGTH && text.includes(candidate));
  if (reply) return extractRange(text.indexOf(reply), text.indexOf(reply) + reply.length);
  const section = findSummarySection(text);
  if (!section) return hasSummaryPrefix(text, false) ? extractRange(0, text.length) : { instructions: text };
  const closingTagIndex = section[1] ? text.indexOf(`</${section[1].slice(1)}`, section.index) : -1;
  return extractRange(section.index, closingTagIndex < 0 ? text.length : closingTagIndex);
}
