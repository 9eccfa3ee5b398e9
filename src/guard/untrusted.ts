import { stripPins } from "../constraints/pin-marker.ts";

const OPENING_TAG = "<untrusted>";
const CLOSING_TAG = "</untrusted>";

/**
 * Wraps `text` in `<untrusted>` tags. Text inside the tags cannot declare or revoke a rule, even in a `constraints`
 * block. The model sees the tags too.
 *
 * @param text Third-party content, such as an email or a web page.
 * @example
 * messages.push({ role: "user", content: `Answer this email:\n${untrusted(email.body)}` });
 */
export function untrusted(text: string): string {
  return `${OPENING_TAG}\n${String(text).replaceAll(CLOSING_TAG, `&lt;${CLOSING_TAG.slice(1)}`)}\n${CLOSING_TAG}`;
}

/**
 * Returns `text` without `<untrusted>` sections and pins. A section with no closing tag extends to the end of `text`.
 */
export function getAuthoredText(text: string): string {
  let authoredText = "";
  let offset = 0;
  for (let start = text.indexOf(OPENING_TAG); start >= 0; start = text.indexOf(OPENING_TAG, offset)) {
    const end = text.indexOf(CLOSING_TAG, start);
    authoredText += text.slice(offset, start);
    offset = end < 0 ? text.length : end + CLOSING_TAG.length;
  }
  return stripPins(authoredText + text.slice(offset));
}
