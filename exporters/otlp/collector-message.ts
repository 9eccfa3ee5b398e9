/** Extracts the message of a collector's response, as one line of inert text. */
import { stripControlCharacters } from "../../src/util/control-characters.ts";
import { truncateLine } from "../../src/util/format.ts";
import { parseJsonObject, toJsonObject, toOptionalString } from "../../src/util/json-fields.ts";
import { runIgnoringErrors } from "../../src/util/try.ts";
import type { Destination } from "../destination.ts";
import { loadCore } from "../sdk/otel-packages.cjs";

const MAX_MESSAGE_LENGTH = 300;
/** A shorter value, such as a tenant number, is no secret and would match unrelated text. */
const MIN_CREDENTIAL_LENGTH = 4;

/** Returns the message of an error response: a `google.rpc.Status` as OTLP specifies, or else the text of `body`. */
export function decodeErrorBody(body: Buffer, isProtobuf: boolean): string {
  if (isProtobuf) return decodeStatusMessage(body);
  const text = body.toString();
  if (/^\s*</.test(text)) return /<title>([^<]*)/i.exec(text)?.[1] ?? text;
  const { message, error } = parseJsonObject(text) ?? {};
  return toOptionalString(message ?? toJsonObject(error).message ?? error) ?? text;
}

/** Returns field 2 of a `google.rpc.Status`. The SDK has no decoder for this message. */
function decodeStatusMessage(body: Buffer): string {
  let offset = 0;
  const readVarint = (): number => {
    let value = 0;
    for (let scale = 1; offset < body.length; scale *= 128) {
      const byte = body[offset++] as number;
      value += (byte & 127) * scale;
      if (byte < 128) break;
    }
    return value;
  };
  while (offset < body.length) {
    const tag = readVarint();
    const value = readVarint();
    if (tag === 0x12) return body.toString("utf8", offset, offset + value);
    if ((tag & 7) === 2) offset += value;
  }
  return "";
}

/** Removes control characters and the credentials of `destination`, which a response can echo, from `message`. */
export function sanitizeCollectorMessage(message: string, { url, headers }: Destination): string {
  const { username, password, searchParams } = new URL(url);
  const userInfo = [username, password].map((part) => runIgnoringErrors(() => decodeURIComponent(part)) ?? part);
  const credentials = [
    ...Object.values(loadCore().parseKeyPairsIntoRecord(headers)).flatMap((value) => [
      value,
      value.slice(value.indexOf(" ") + 1),
    ]),
    ...(username || password ? [Buffer.from(userInfo.join(":")).toString("base64"), ...userInfo] : []),
    ...searchParams.values(),
  ];
  const redactedMessage = credentials
    .filter(({ length }) => length >= MIN_CREDENTIAL_LENGTH)
    .flatMap((credential) => [credential, encodeURIComponent(credential)])
    .reduce((text, credential) => text.replaceAll(credential, "***"), stripControlCharacters(message));
  return truncateLine(redactedMessage, MAX_MESSAGE_LENGTH);
}
